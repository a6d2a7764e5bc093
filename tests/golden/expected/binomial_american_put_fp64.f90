! ndport-generated; delete this line to keep your edits.
! Axes are reversed and start at 0: NumPy's a[i, j] is a(j, i).
!
! American puts on a Cox-Ross-Rubinstein tree with NT time levels.
!
! Going backwards, V = max(K - S, e^(-r dt) (p V_up + (1 - p) V_down)) with
! up = e^(vol sqrt(dt)). Delta is the difference quotient over the first level.
module binomial_american_put_fp64_module
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_intptr_t, c_loc, dp => c_double, &
      i8 => c_int8_t, i32 => c_int32_t, i64 => c_int64_t
  implicit none
  private
  public :: binomial_american_put_fp64, binomial_american_put_fp64_try, &
      binomial_american_put_fp64_workspace_size

contains

  elemental real(dp) function max_f64(a, b) result(r)
    real(dp), value :: a, b
    r = merge(a, b, a > b .or. a /= a)
  end function max_f64

  pure integer(i64) function pad_to_64(bytes) result(r)
    integer(i64), value :: bytes
    r = (bytes + 63)/64*64
  end function pad_to_64

  subroutine binomial_american_put(delta, expiry, price, spot, strike, vol, s, value, scratch, &
                                   new_value_or_value_term, scratch_2, NOPT, NT, rate, status)
    integer(i64), value :: NOPT, NT
    real(dp), value :: rate
    real(dp), intent(inout) :: delta(0:NOPT - 1), price(0:NOPT - 1), s(0:NT), value(0:NT)
    real(dp), intent(inout) :: scratch(0:NT), new_value_or_value_term(0:NT), scratch_2(0:NT - 1)
    real(dp), intent(in) :: expiry(0:NOPT - 1), spot(0:NOPT - 1), strike(0:NOPT - 1)
    real(dp), intent(in) :: vol(0:NOPT - 1)
    integer(i32), intent(out) :: status
    integer(i64) :: o, j, i, n
    real(dp) :: dt, up, disc, p, t, t2

    status = 0
    if (NT < -1) then
      status = 2  ! ValueError: the extent NT + 1 is negative
      return
    end if
    if (.not. (real(NT + 1, dp) < 1e+17_dp)) then
      status = 3  ! MemoryError: the array is too big
      return
    end if
    do o = 0, NOPT - 1
      dt = expiry(o)/real(NT, dp)
      up = exp(vol(o)*sqrt(dt))
      disc = exp((-rate)*dt)
      p = (1.0_dp/disc - 1.0_dp/up)/(up - 1.0_dp/up)
      do j = 0, NT
        s(j) = spot(o)*up**real(NT - 2*j, dp)
      end do
      t = strike(o)
      do i = 0, NT
        scratch(i) = t - s(i)
      end do
      do i = 0, NT
        new_value_or_value_term(i) = max_f64(scratch(i), 0.0_dp)
      end do
      do i = 0, NT
        value(i) = new_value_or_value_term(i)
      end do
      do n = NT, 1, -1
        if (n == 1) delta(o) = (value(0) - value(1))/(s(0) - s(1))
        if (.not. (real(n, dp) < 1e+17_dp)) then
          status = 4  ! MemoryError: the array is too big
          return
        end if
        do i = 0, n - 1
          scratch(i) = s(i)/up
        end do
        do i = 0, n - 1
          s(i) = scratch(i)
        end do
        do i = 0, n - 1
          scratch(i) = p*value(i)
        end do
        do i = 0, n - 1
          new_value_or_value_term(i) = (1.0_dp - p)*value(i + 1)
        end do
        do i = 0, n - 1
          scratch_2(i) = scratch(i) + new_value_or_value_term(i)
        end do
        do i = 0, n - 1
          scratch(i) = disc*scratch_2(i)
        end do
        do i = 0, n - 1
          value(i) = scratch(i)
        end do
        t2 = strike(o)
        do i = 0, n - 1
          scratch_2(i) = t2 - s(i)
        end do
        do i = 0, n - 1
          scratch(i) = max_f64(value(i), scratch_2(i))
        end do
        do i = 0, n - 1
          value(i) = scratch(i)
        end do
      end do
      if (NT <= -1) then
        status = 5  ! IndexError: index 0 is out of bounds for an axis of length NT + 1
        return
      end if
      price(o) = value(0)
    end do
  end subroutine binomial_american_put

  integer(i64) function binomial_american_put_fp64_workspace_size(NOPT, NT, rate) result(bytes) &
      bind(C)
    integer(i64), value :: NOPT, NT
    real(dp), value :: rate

    bytes = pad_to_64(8*max(NT + 1, 0_i64))
    bytes = bytes + pad_to_64(8*max(NT + 1, 0_i64))
    bytes = bytes + pad_to_64(8*max(NT + 1, 0_i64))
    bytes = bytes + pad_to_64(8*max(NT + 1, 0_i64))
    bytes = bytes + pad_to_64(8*max(NT, 0_i64))
  end function binomial_american_put_fp64_workspace_size

  integer(i32) function binomial_american_put_fp64_try(delta, expiry, price, spot, strike, vol, &
      NOPT, NT, rate, workspace, workspace_size) result(status) bind(C)
    integer(i64), value :: NOPT, NT, workspace_size
    real(dp), value :: rate
    real(dp), intent(inout) :: delta(0:NOPT - 1), price(0:NOPT - 1)
    real(dp), intent(in) :: expiry(0:NOPT - 1), spot(0:NOPT - 1), strike(0:NOPT - 1)
    real(dp), intent(in) :: vol(0:NOPT - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)
    integer(i8), allocatable, target :: owned(:)
    integer(i8), pointer, contiguous :: memory(:)
    integer(i64) :: needed, cursor
    real(dp), pointer, contiguous :: s(:), value(:), scratch(:), new_value_or_value_term(:)
    real(dp), pointer, contiguous :: scratch_2(:)

    status = 0
    needed = binomial_american_put_fp64_workspace_size(NOPT, NT, rate)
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
    call c_f_pointer(c_loc(memory(cursor)), s, [max(NT + 1, 0_i64)])
    cursor = cursor + pad_to_64(8*max(NT + 1, 0_i64))
    call c_f_pointer(c_loc(memory(cursor)), value, [max(NT + 1, 0_i64)])
    cursor = cursor + pad_to_64(8*max(NT + 1, 0_i64))
    call c_f_pointer(c_loc(memory(cursor)), scratch, [max(NT + 1, 0_i64)])
    cursor = cursor + pad_to_64(8*max(NT + 1, 0_i64))
    call c_f_pointer(c_loc(memory(cursor)), new_value_or_value_term, [max(NT + 1, 0_i64)])
    cursor = cursor + pad_to_64(8*max(NT + 1, 0_i64))
    call c_f_pointer(c_loc(memory(cursor)), scratch_2, [max(NT, 0_i64)])
    if (.not. (abs(real(NT, dp)) < 3e+18_dp)) then
      status = 6  ! OverflowError: the arguments are too large
      return
    end if
    call binomial_american_put(delta, expiry, price, spot, strike, vol, s, value, scratch, &
                               new_value_or_value_term, scratch_2, NOPT, NT, rate, status)
  end function binomial_american_put_fp64_try

  subroutine binomial_american_put_fp64(delta, expiry, price, spot, strike, vol, NOPT, NT, rate, &
                                        workspace, workspace_size) bind(C)
    integer(i64), value :: NOPT, NT, workspace_size
    real(dp), value :: rate
    real(dp), intent(inout) :: delta(0:NOPT - 1), price(0:NOPT - 1)
    real(dp), intent(in) :: expiry(0:NOPT - 1), spot(0:NOPT - 1), strike(0:NOPT - 1)
    real(dp), intent(in) :: vol(0:NOPT - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)

    select case (binomial_american_put_fp64_try(delta, expiry, price, spot, strike, vol, NOPT, NT, &
        rate, workspace, workspace_size))
    case (1)
      error stop "binomial_american_put_numpy.py:4: out of memory"
    case (2)
      error stop "binomial_american_put_numpy.py:10: ValueError: the extent NT + 1" &
          // " is negative"
    case (3)
      error stop "binomial_american_put_numpy.py:10: the array is too big"
    case (4)
      error stop "binomial_american_put_numpy.py:23: the array is too big"
    case (5)
      error stop "binomial_american_put_numpy.py:26: IndexError: index 0 is out of" &
          // " bounds for an axis of length NT + 1"
    case (6)
      error stop "binomial_american_put_numpy.py:4: OverflowError: the arguments " &
          // "are too large"
    end select
  end subroutine binomial_american_put_fp64

end module binomial_american_put_fp64_module
