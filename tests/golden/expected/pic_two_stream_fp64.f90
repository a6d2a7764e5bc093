! ndport-generated from pic_two_stream_numpy.py; delete this line to keep your edits.
! Axes are reversed and start at 0: NumPy's a[i, j] is a(j, i).
!
! Electrostatic 1-D particle-in-cell steps: electrons on a fixed ion background.
!
! Charge is deposited with linear weights, dE/dx = rho is integrated by a running sum
! with zero mean field, and particles move by leapfrog in a periodic domain.
module pic_two_stream_fp64_module
  use, intrinsic :: iso_c_binding, only: c_bool, c_f_pointer, c_intptr_t, c_loc, dp => c_double, &
      i8 => c_int8_t, i32 => c_int32_t, i64 => c_int64_t
  implicit none
  private
  public :: pic_two_stream_fp64, pic_two_stream_fp64_try, pic_two_stream_fp64_workspace_size

  integer(i64), parameter :: BLOCK_SIZE = 2048_i64
  integer(i64), parameter :: THREADED_SIZE = 10000_i64
  integer(i64), parameter :: THREADED_SIZE_2 = 200000_i64
  integer(i64), parameter :: THREADED_SIZE_3 = 7000_i64

  ! Integers wrap around by way of a wider kind, where there is one. It costs no instruction.
  integer, parameter :: wide_kind = max(selected_int_kind(38), i64)

contains

  elemental real(dp) function mod_f64(a, b) result(r)
    real(dp), value :: a, b
    r = mod(a, b)
    if (r == 0) then
      r = sign(r, b)
    else if (r < 0 .neqv. b < 0) then
      r = r + b
    end if
  end function mod_f64

  elemental integer(i64) function wrap_i64(i, extent) result(r)
    integer(i64), value :: i, extent
    r = i + merge(extent, 0_i64, i < 0)
  end function wrap_i64

  pure integer(i64) function thread_count() result(r)
    ! Declared here, and pure, so that the bounds of an array may use it.
    !$ interface
    !$   pure integer(i32) function omp_get_max_threads() bind(C)
    !$     import
    !$   end function omp_get_max_threads
    !$ end interface
    r = 1
    !$ r = omp_get_max_threads()
  end function thread_count

  elemental integer(i64) function trunc_i64(x) result(r)
    real(dp), value :: x
    real(dp), parameter :: limit = 2.0_dp**63
    ! Out of range gives the lowest value. As a constant, that would draw warnings in a subscript.
    r = int(merge(x, sign(0.0_dp, 1 - x) - limit, abs(x) < limit), i64)
  end function trunc_i64

  elemental real(dp) function min_f64(a, b) result(r)
    real(dp), value :: a, b
    r = merge(a, b, a < b .or. a /= a)
  end function min_f64

  elemental integer(i64) function mod_i64(a, b) result(r)
    integer(i64), value :: a, b
    r = 0
    if (b /= 0 .and. b /= -1) r = modulo(a, b)
  end function mod_i64

  elemental integer(i64) function add_i64(a, b) result(r)
    integer(i64), value :: a, b
    r = int(int(a, wide_kind) + b, i64)
  end function add_i64

  elemental real(dp) function floor_f64(x) result(r)
    real(dp), value :: x
    r = merge(aint(x) - 1, aint(x), aint(x) > x)
  end function floor_f64

  pure integer(i64) function pad_to_64(bytes) result(r)
    integer(i64), value :: bytes
    r = (bytes + 63)/64*64
  end function pad_to_64

  subroutine pic_two_stream(efield, rho, v, x, left, right, frac, face_term, face, NG, NP, dt, &
                            length, steps, status)
    integer(i64), value :: NG, NP, steps
    real(dp), value :: dt, length
    real(dp), intent(inout) :: efield(0:NG - 1), rho(0:NG - 1), v(0:NP - 1), x(0:NP - 1)
    real(dp), intent(inout) :: frac(0:NP - 1), face_term(0:NG - 1), face(0:NG - 1)
    integer(i64), intent(inout) :: left(0:NP - 1), right(0:NP - 1)
    integer(i32), intent(out) :: status
    real(dp) :: dx, weight, s, total, t4, sum_parts(0:255), t5, part_2
    integer(i64) :: i, j, left_2, parts, part, first, end_, t2, block_, parts_2, shift
    logical(c_bool) :: t, t3
    integer(i32) :: flag, flag_2
    real(dp), allocatable :: rho_parts(:, :), rho_parts_2(:, :)

    status = 0
    if (NG == 0) then
      status = 2  ! ZeroDivisionError: division of Python floats by zero
      return
    end if
    if (NP == 0) then
      status = 3  ! ZeroDivisionError: division of an integer by zero
      return
    end if
    dx = length/real(NG, dp)
    weight = real(NG, dp)/real(NP, dp)
    do i = 0, steps - 1
      t = .true.
      flag = 1_i32
      !$omp parallel do simd reduction(iand:flag) private(s, left_2) &
      !$omp&  if (parallel: NP > THREADED_SIZE)
      do j = 0, NP - 1
        s = x(j)/dx
        left_2 = trunc_i64(floor_f64(s))
        left(j) = mod_i64(left_2, NG)
        right(j) = mod_i64(add_i64(left_2, 1_i64), NG)
        frac(j) = s - real(left_2, dp)
        flag = iand(flag, merge(1_i32, 0_i32, left(j) < NG .and. left(j) >= -NG))
      end do
      t = t .and. flag /= 0_i32
      !$omp parallel do simd if (parallel: NG > THREADED_SIZE_2)
      do j = 0, NG - 1
        rho(j) = 1.0_dp
      end do
      if (.not. t) then
        status = 4  ! IndexError: an index is out of bounds for an axis of length NG
        return
      end if
      parts = trunc_i64(min_f64(real(NP, dp)/(2000.0_dp + real(NG, dp)/2.0_dp), &
                                real(thread_count(), dp)))
      if (parts >= 2) then
        allocate (rho_parts(0:NG + 511, 0:parts - 1), stat=status)
        if (status /= 0) then
          status = 1
          return
        end if
        ! Each thread accumulates into copies of its own, which are combined in order.
        !$omp parallel do private(j, first, end_, t2)
        do part = 0, parts - 1
          !$omp simd
          do j = 0, NG - 1
            rho_parts(j, part) = -0.0_dp
          end do
          first = part*NP/parts
          end_ = (part + 1)*NP/parts
          do j = first, end_ - 1
            t2 = wrap_i64(left(j), NG)
            rho_parts(t2, part) = rho_parts(t2, part) + (-weight)*(1.0_dp - frac(j))
          end do
        end do
        !$omp parallel do private(part, j) if (((NG + 2047)/BLOCK_SIZE)*parts > 40)
        do block_ = 0, NG - 1, BLOCK_SIZE
          do part = 0, parts - 1
            !$omp simd
            do j = block_, min(block_ + BLOCK_SIZE, NG) - 1
              rho(j) = rho(j) + rho_parts(j, part)
            end do
          end do
        end do
        deallocate (rho_parts)
      else
        do j = 0, NP - 1
          t2 = wrap_i64(left(j), NG)
          rho(t2) = rho(t2) + (-weight)*(1.0_dp - frac(j))
        end do
      end if
      t3 = .true.
      flag_2 = 1_i32
      !$omp parallel do simd reduction(iand:flag_2) if (parallel: NP > THREADED_SIZE)
      do j = 0, NP - 1
        flag_2 = iand(flag_2, merge(1_i32, 0_i32, right(j) < NG .and. right(j) >= -NG))
      end do
      t3 = t3 .and. flag_2 /= 0_i32
      if (.not. t3) then
        status = 5  ! IndexError: an index is out of bounds for an axis of length NG
        return
      end if
      if (parts >= 2) then
        allocate (rho_parts_2(0:NG + 511, 0:parts - 1), stat=status)
        if (status /= 0) then
          status = 1
          return
        end if
        ! Each thread accumulates into copies of its own, which are combined in order.
        !$omp parallel do private(j, first, end_, t2)
        do part = 0, parts - 1
          !$omp simd
          do j = 0, NG - 1
            rho_parts_2(j, part) = -0.0_dp
          end do
          first = part*NP/parts
          end_ = (part + 1)*NP/parts
          do j = first, end_ - 1
            t2 = wrap_i64(right(j), NG)
            rho_parts_2(t2, part) = rho_parts_2(t2, part) + (-weight)*frac(j)
          end do
        end do
        !$omp parallel do private(part, j) if (((NG + 2047)/BLOCK_SIZE)*parts > 40)
        do block_ = 0, NG - 1, BLOCK_SIZE
          do part = 0, parts - 1
            !$omp simd
            do j = block_, min(block_ + BLOCK_SIZE, NG) - 1
              rho(j) = rho(j) + rho_parts_2(j, part)
            end do
          end do
        end do
        deallocate (rho_parts_2)
      else
        do j = 0, NP - 1
          t2 = wrap_i64(right(j), NG)
          rho(t2) = rho(t2) + (-weight)*frac(j)
        end do
      end if
      total = -0.0_dp
      do j = 0, NG - 1
        total = total + rho(j)
        face_term(j) = total
      end do
      t4 = 0.0_dp
      parts_2 = merge(min(thread_count(), 256_i64), 1_i64, NG > 8000)
      !$omp parallel do private(first, end_, t5, block_, part_2, j) if (parts_2 > 1)
      do part = 0, parts_2 - 1
        first = part*NG/parts_2
        end_ = (part + 1)*NG/parts_2
        t5 = -0.0_dp
        do block_ = first, end_ - 1, BLOCK_SIZE
          part_2 = 0.0_dp
          !$omp simd reduction(+:part_2)
          do j = block_, min(block_ + BLOCK_SIZE, end_) - 1
            face(j) = face_term(j)*dx
            part_2 = part_2 + face(j)
          end do
          t5 = t5 + part_2
        end do
        sum_parts(part) = t5
      end do
      do part = 0, parts_2 - 1
        t4 = t4 + sum_parts(part)
      end do
      !$omp parallel do simd if (parallel: NG > THREADED_SIZE)
      do j = 0, NG - 1
        face(j) = face(j) - t4/real(NG, dp)
      end do
      shift = mod(1_i64, NG)
      !$omp parallel do simd if (parallel: NG > THREADED_SIZE_3)
      do j = 0, NG - 1
        efield(j) = 0.5_dp*(face(j) + face(wrap_i64(j - shift, NG)))
      end do
      if (.not. t) then
        status = 6  ! IndexError: an index is out of bounds for an axis of length NG
        return
      end if
      if (.not. t3) then
        status = 6  ! IndexError: an index is out of bounds for an axis of length NG
        return
      end if
      !$omp parallel do simd if (parallel: NP > THREADED_SIZE_3)
      do j = 0, NP - 1
        v(j) = v(j) - dt*((1.0_dp - frac(j))*efield(wrap_i64(left(j), NG)) &
                          + frac(j)*efield(wrap_i64(right(j), NG)))
        x(j) = mod_f64(x(j) + dt*v(j), length)
      end do
    end do
  end subroutine pic_two_stream

  integer(i64) function pic_two_stream_fp64_workspace_size(NG, NP, dt, length, steps) &
      result(bytes) bind(C)
    integer(i64), value :: NG, NP, steps
    real(dp), value :: dt, length

    bytes = pad_to_64(8*max(NP, 0_i64))
    bytes = bytes + pad_to_64(8*max(NP, 0_i64))
    bytes = bytes + pad_to_64(8*max(NP, 0_i64))
    bytes = bytes + pad_to_64(8*max(NG, 0_i64))
    bytes = bytes + pad_to_64(8*max(NG, 0_i64))
  end function pic_two_stream_fp64_workspace_size

  integer(i32) function pic_two_stream_fp64_try(efield, rho, v, x, NG, NP, dt, length, steps, &
                                                workspace, workspace_size) result(status) bind(C)
    integer(i64), value :: NG, NP, steps, workspace_size
    real(dp), value :: dt, length
    real(dp), intent(inout) :: efield(0:NG - 1), rho(0:NG - 1), v(0:NP - 1), x(0:NP - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)
    integer(i8), allocatable, target :: owned(:)
    integer(i8), pointer, contiguous :: memory(:)
    integer(i64) :: needed, cursor
    integer(i64), pointer, contiguous :: left(:), right(:)
    real(dp), pointer, contiguous :: frac(:), face_term(:), face(:)

    status = 0
    needed = pic_two_stream_fp64_workspace_size(NG, NP, dt, length, steps)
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
    call c_f_pointer(c_loc(memory(cursor)), left, [max(NP, 0_i64)])
    cursor = cursor + pad_to_64(8*max(NP, 0_i64))
    call c_f_pointer(c_loc(memory(cursor)), right, [max(NP, 0_i64)])
    cursor = cursor + pad_to_64(8*max(NP, 0_i64))
    call c_f_pointer(c_loc(memory(cursor)), frac, [max(NP, 0_i64)])
    cursor = cursor + pad_to_64(8*max(NP, 0_i64))
    call c_f_pointer(c_loc(memory(cursor)), face_term, [max(NG, 0_i64)])
    cursor = cursor + pad_to_64(8*max(NG, 0_i64))
    call c_f_pointer(c_loc(memory(cursor)), face, [max(NG, 0_i64)])
    call pic_two_stream(efield, rho, v, x, left, right, frac, face_term, face, NG, NP, dt, length, &
                        steps, status)
  end function pic_two_stream_fp64_try

  subroutine pic_two_stream_fp64(efield, rho, v, x, NG, NP, dt, length, steps, workspace, &
                                 workspace_size) bind(C)
    integer(i64), value :: NG, NP, steps, workspace_size
    real(dp), value :: dt, length
    real(dp), intent(inout) :: efield(0:NG - 1), rho(0:NG - 1), v(0:NP - 1), x(0:NP - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)

    select case (pic_two_stream_fp64_try(efield, rho, v, x, NG, NP, dt, length, steps, workspace, &
                                         workspace_size))
    case (1)
      error stop "pic_two_stream_numpy.py:10: out of memory"
    case (2)
      error stop "pic_two_stream_numpy.py:17: ZeroDivisionError: division of " &
          // "Python floats by zero"
    case (3)
      error stop "pic_two_stream_numpy.py:18: ZeroDivisionError: division of an " &
          // "integer by zero"
    case (4)
      error stop "pic_two_stream_numpy.py:22: IndexError: an index is out of " &
          // "bounds for an axis of length NG"
    case (5)
      error stop "pic_two_stream_numpy.py:23: IndexError: an index is out of " &
          // "bounds for an axis of length NG"
    case (6)
      error stop "pic_two_stream_numpy.py:27: IndexError: an index is out of " &
          // "bounds for an axis of length NG"
    end select
  end subroutine pic_two_stream_fp64

end module pic_two_stream_fp64_module
