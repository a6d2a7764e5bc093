! ndport-generated; delete this line to keep your edits.
! Axes are reversed and start at 0: NumPy's a[i, j] is a(j, i).
! An unsigned integer keeps its bits in the signed kind of its width.
!
! CRC-32 and Adler-32 checksums of each block of a byte stream.
!
! The CRC is the remainder over GF(2) by the reflected polynomial 0xEDB88320, taken a
! byte at a time through a 256-entry table. Adler-32 is two running sums mod 65521.
module crc32_adler_blocks_fp64_module
  use, intrinsic :: iso_c_binding, only: i8 => c_int8_t, i32 => c_int32_t, i64 => c_int64_t
  implicit none
  private
  public :: crc32_adler_blocks_fp64, crc32_adler_blocks_fp64_try, &
      crc32_adler_blocks_fp64_workspace_size

contains

  elemental integer(i64) function widen_u32(a) result(r)
    integer(i32), value :: a
    r = iand(int(a, i64), 4294967295_i64)
  end function widen_u32

  elemental integer(i64) function widen_u8(a) result(r)
    integer(i8), value :: a
    r = iand(int(a, i64), 255_i64)
  end function widen_u8

  subroutine crc32_adler_blocks(adler, crc, data, LEN, NBLK, status)
    integer(i64), value :: LEN, NBLK
    integer(i32), intent(inout) :: adler(0:NBLK - 1), crc(0:NBLK - 1)
    integer(i8), intent(in) :: data(0:LEN - 1, 0:NBLK - 1)
    integer(i32), intent(out) :: status
    integer(i32) :: table(0:255), failed
    integer(i64) :: i, n, c, bit, blk, reg, lo, hi
    integer(i8) :: t

    status = 0
    !$omp simd
    do i = 0, 255
      table(i) = 0_i32
    end do
    failed = 0_i32
    !$omp simd reduction(ior:failed) private(c, bit)
    do n = 0, 255
      c = n
      do bit = 0, 7
        c = merge(ieor(3988292384_i64, shifta(c, 1)), shifta(c, 1), iand(c, 1_i64) /= 0)
      end do
      failed = ior(failed, merge(1_i32, 0_i32, c > 4294967295_i64))
      table(n) = int(c, i32)
    end do
    if (failed /= 0_i32) then
      status = 2  ! OverflowError: a Python integer is out of bounds for uint32
      return
    end if
    do blk = 0, NBLK - 1
      reg = 4294967295_i64
      lo = 1
      hi = 0
      do i = 0, LEN - 1
        t = data(i, blk)
        lo = modulo(lo + widen_u8(t), 65521_i64)
        reg = ieor(widen_u32(table(iand(ieor(reg, widen_u8(t)), 255_i64))), shifta(reg, 8))
        hi = modulo(lo + hi, 65521_i64)
      end do
      if (ieor(reg, 4294967295_i64) > 4294967295_i64) then
        status = 3  ! OverflowError: a Python integer is out of bounds for uint32
        return
      end if
      crc(blk) = int(ieor(reg, 4294967295_i64), i32)
      if (ior(65536*hi, lo) > 4294967295_i64) then
        status = 4  ! OverflowError: a Python integer is out of bounds for uint32
        return
      end if
      adler(blk) = int(ior(65536*hi, lo), i32)
    end do
  end subroutine crc32_adler_blocks

  integer(i64) function crc32_adler_blocks_fp64_workspace_size(LEN, NBLK) result(bytes) bind(C)
    integer(i64), value :: LEN, NBLK

    bytes = 0
  end function crc32_adler_blocks_fp64_workspace_size

  integer(i32) function crc32_adler_blocks_fp64_try(adler, crc, data, LEN, NBLK, workspace, &
      workspace_size) result(status) bind(C)
    integer(i64), value :: LEN, NBLK, workspace_size
    integer(i32), intent(inout) :: adler(0:NBLK - 1), crc(0:NBLK - 1)
    integer(i8), intent(in) :: data(0:LEN - 1, 0:NBLK - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)

    status = 0
    call crc32_adler_blocks(adler, crc, data, LEN, NBLK, status)
  end function crc32_adler_blocks_fp64_try

  subroutine crc32_adler_blocks_fp64(adler, crc, data, LEN, NBLK, workspace, workspace_size) bind(C)
    integer(i64), value :: LEN, NBLK, workspace_size
    integer(i32), intent(inout) :: adler(0:NBLK - 1), crc(0:NBLK - 1)
    integer(i8), intent(in) :: data(0:LEN - 1, 0:NBLK - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)

    select case (crc32_adler_blocks_fp64_try(adler, crc, data, LEN, NBLK, workspace, &
                                             workspace_size))
    case (1)
      error stop "crc32_adler_blocks_numpy.py:4: out of memory"
    case (2)
      error stop "crc32_adler_blocks_numpy.py:18: OverflowError: a Python integer " &
          // "is out of bounds for uint32"
    case (3)
      error stop "crc32_adler_blocks_numpy.py:28: OverflowError: a Python integer " &
          // "is out of bounds for uint32"
    case (4)
      error stop "crc32_adler_blocks_numpy.py:29: OverflowError: a Python integer " &
          // "is out of bounds for uint32"
    end select
  end subroutine crc32_adler_blocks_fp64

end module crc32_adler_blocks_fp64_module
