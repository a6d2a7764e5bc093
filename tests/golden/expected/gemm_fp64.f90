! ndport-generated from gemm_numpy.py; delete this line to keep your edits.
! Axes are reversed and start at 0: NumPy's a[i, j] is a(j, i).
!
! General matrix product: C becomes alpha A B + beta C.
module gemm_fp64_module
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_intptr_t, c_loc, dp => c_double, &
      i8 => c_int8_t, i32 => c_int32_t, i64 => c_int64_t
  implicit none
  private
  public :: gemm_fp64, gemm_fp64_try, gemm_fp64_workspace_size

contains

  pure integer(i64) function pad_to_64(bytes) result(r)
    integer(i64), value :: bytes
    r = (bytes + 63)/64*64
  end function pad_to_64

  ! c = alpha a b + beta c, where a is m by k, b is k by n, and beta is 0 or 1.
  subroutine multiply_float64(a, b, c, panel, rows, m, n, k)
    integer(i64), value :: m, n, k
    real(dp), intent(in) :: a(0:m*k - 1), b(0:n*k - 1)
    real(dp), intent(inout) :: c(0:m*n - 1), panel(0:15, 0:255, 0:15), rows(0:255, 0:5)
    integer(i64) :: i, j, p, j0, p0, depth, strips, strip, i0, lane
    real(dp) :: total, tile(0:15, 0:5), sum00, sum01, sum10, sum11, sum20, sum21, sum30, sum31
    real(dp) :: sum40, sum41, sum50, sum51

    do i = 0, m - 1
      !$omp simd
      do j = 0, n - 1
        c(i*n + j) = 0.0_dp
      end do
    end do
    if (m*n*k < 4096 .and. m*n < 32) then
      do i = 0, m - 1
        do j = 0, n - 1
          total = 0.0_dp
          !$omp simd reduction(+:total)
          do p = 0, k - 1
            total = total + a(i*k + p)*b(p*n + j)
          end do
          c(i*n + j) = c(i*n + j) + 1.0_dp*total
        end do
      end do
    else
      do j0 = 0, n - 1, 256
        do p0 = 0, k - 1, 256
          depth = min(k - p0, 256_i64)
          strips = (min(n - j0, 256_i64) + 15)/16
          do strip = 0, strips - 1
            if (16*strip + j0 + 16 <= n) then
              do p = 0, depth - 1
                !$omp simd
                do j = 0, 15
                  panel(j, p, strip) = b((p0 + p)*n + 16*strip + j0 + j)
                end do
              end do
            else
              do p = 0, depth - 1
                !$omp simd
                do j = 0, 15
                  panel(j, p, strip) = b((p0 + p)*n + min(16*strip + j0 + j, n - 1))
                end do
              end do
            end if
          end do
          do i0 = 0, m - 1, 6
            do i = 0, 5
              !$omp simd
              do p = 0, depth - 1
                rows(p, i) = a(min(i0 + i, m - 1)*k + p0 + p)
              end do
            end do
            do strip = 0, strips - 1
              !$omp simd private(sum00, sum01, sum10, sum11, sum20, sum21, sum30, sum31, sum40, &
              !$omp&  sum41, sum50, sum51, p)
              do lane = 0, 7
                sum00 = 0.0_dp
                sum01 = 0.0_dp
                sum10 = 0.0_dp
                sum11 = 0.0_dp
                sum20 = 0.0_dp
                sum21 = 0.0_dp
                sum30 = 0.0_dp
                sum31 = 0.0_dp
                sum40 = 0.0_dp
                sum41 = 0.0_dp
                sum50 = 0.0_dp
                sum51 = 0.0_dp
                do p = 0, max(depth, 1_i64) - 1
                  sum00 = sum00 + rows(p, 0)*panel(lane, p, strip)
                  sum01 = sum01 + rows(p, 0)*panel(lane + 8, p, strip)
                  sum10 = sum10 + rows(p, 1)*panel(lane, p, strip)
                  sum11 = sum11 + rows(p, 1)*panel(lane + 8, p, strip)
                  sum20 = sum20 + rows(p, 2)*panel(lane, p, strip)
                  sum21 = sum21 + rows(p, 2)*panel(lane + 8, p, strip)
                  sum30 = sum30 + rows(p, 3)*panel(lane, p, strip)
                  sum31 = sum31 + rows(p, 3)*panel(lane + 8, p, strip)
                  sum40 = sum40 + rows(p, 4)*panel(lane, p, strip)
                  sum41 = sum41 + rows(p, 4)*panel(lane + 8, p, strip)
                  sum50 = sum50 + rows(p, 5)*panel(lane, p, strip)
                  sum51 = sum51 + rows(p, 5)*panel(lane + 8, p, strip)
                end do
                tile(lane, 0) = sum00
                tile(lane + 8, 0) = sum01
                tile(lane, 1) = sum10
                tile(lane + 8, 1) = sum11
                tile(lane, 2) = sum20
                tile(lane + 8, 2) = sum21
                tile(lane, 3) = sum30
                tile(lane + 8, 3) = sum31
                tile(lane, 4) = sum40
                tile(lane + 8, 4) = sum41
                tile(lane, 5) = sum50
                tile(lane + 8, 5) = sum51
              end do
              do i = 0, min(m - i0, 6_i64) - 1
                !$omp simd
                do j = 0, min(n - 16*strip - j0, 16_i64) - 1
                  c((i0 + i)*n + 16*strip + j0 + j) = c((i0 + i)*n + 16*strip + j0 + j) &
                      + 1.0_dp*tile(j, i)
                end do
              end do
            end do
          end do
        end do
      end do
    end if
  end subroutine multiply_float64

  subroutine gemm(A, B, C, C_term, panel, rows, NI, NJ, NK, alpha, beta)
    integer(i64), value :: NI, NJ, NK
    real(dp), value :: alpha, beta
    real(dp), intent(in) :: A(0:NK - 1, 0:NI - 1), B(0:NJ - 1, 0:NK - 1)
    real(dp), intent(inout) :: C(0:NJ - 1, 0:NI - 1), C_term(0:NJ - 1, 0:NI - 1)
    real(dp), intent(inout) :: panel(0:15, 0:255, 0:15), rows(0:255, 0:5)
    integer(i64) :: i, j

    call multiply_float64(A, B, C_term, panel, rows, NI, NJ, NK)
    do i = 0, NI - 1
      !$omp simd
      do j = 0, NJ - 1
        C(j, i) = alpha*C_term(j, i) + beta*C(j, i)
      end do
    end do
  end subroutine gemm

  integer(i64) function gemm_fp64_workspace_size(NI, NJ, NK, alpha, beta) result(bytes) bind(C)
    integer(i64), value :: NI, NJ, NK
    real(dp), value :: alpha, beta

    bytes = pad_to_64(8*max(NI, 0_i64)*max(NJ, 0_i64))
    bytes = bytes + 524288
    bytes = bytes + 12288
  end function gemm_fp64_workspace_size

  integer(i32) function gemm_fp64_try(A, B, C, NI, NJ, NK, alpha, beta, workspace, workspace_size) &
      result(status) bind(C)
    integer(i64), value :: NI, NJ, NK, workspace_size
    real(dp), value :: alpha, beta
    real(dp), intent(in) :: A(0:NK - 1, 0:NI - 1), B(0:NJ - 1, 0:NK - 1)
    real(dp), intent(inout) :: C(0:NJ - 1, 0:NI - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)
    integer(i8), allocatable, target :: owned(:)
    integer(i8), pointer, contiguous :: memory(:)
    integer(i64) :: needed, cursor
    real(dp), pointer, contiguous :: C_term(:), panel(:), rows(:)

    status = 0
    needed = gemm_fp64_workspace_size(NI, NJ, NK, alpha, beta)
    cursor = 1
    nullify (memory)
    if (present(workspace) .and. workspace_size >= max(needed, 1_i64)) then
      if (modulo(transfer(c_loc(workspace), 0_c_intptr_t), 8_c_intptr_t) == 0) then
        ! An empty array may start just past the end.
        call c_f_pointer(c_loc(workspace), memory, [needed + 1])
      end if
    end if
    if (.not. associated(memory)) then
      allocate (owned(needed + 64), stat=status)
      status = min(abs(status), 1)
      if (status /= 0) return
      memory => owned
      cursor = 1 + modulo(-transfer(c_loc(owned), 0_c_intptr_t), 64_c_intptr_t)
    end if
    call c_f_pointer(c_loc(memory(cursor)), C_term, [max(NI, 0_i64)*max(NJ, 0_i64)])
    cursor = cursor + pad_to_64(8*max(NI, 0_i64)*max(NJ, 0_i64))
    call c_f_pointer(c_loc(memory(cursor)), panel, [65536])
    cursor = cursor + 524288
    call c_f_pointer(c_loc(memory(cursor)), rows, [1536])
    call gemm(A, B, C, C_term, panel, rows, NI, NJ, NK, alpha, beta)
  end function gemm_fp64_try

  subroutine gemm_fp64(A, B, C, NI, NJ, NK, alpha, beta, workspace, workspace_size) bind(C)
    integer(i64), value :: NI, NJ, NK, workspace_size
    real(dp), value :: alpha, beta
    real(dp), intent(in) :: A(0:NK - 1, 0:NI - 1), B(0:NJ - 1, 0:NK - 1)
    real(dp), intent(inout) :: C(0:NJ - 1, 0:NI - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)

    select case (gemm_fp64_try(A, B, C, NI, NJ, NK, alpha, beta, workspace, workspace_size))
    case (1)
      error stop "gemm_numpy.py:1: out of memory"
    end select
  end subroutine gemm_fp64

end module gemm_fp64_module
