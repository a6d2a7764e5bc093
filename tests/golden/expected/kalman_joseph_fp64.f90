! ndport-generated from kalman_joseph_numpy.py; delete this line to keep your edits.
! Axes are reversed and start at 1: NumPy's a[i, j] is a(j + 1, i + 1).
module kalman_joseph_fp64_module
  use, intrinsic :: iso_c_binding, only: c_bool, dp => c_double, i8 => c_int8_t, i32 => c_int32_t, &
      i64 => c_int64_t
  implicit none
  private
  public :: kalman_joseph, kalman_joseph_fp64, kalman_joseph_fp64_try, &
      kalman_joseph_fp64_workspace_size

contains

  elemental logical(c_bool) function is_true(element) result(r)
    ! As in NumPy, any byte but 0 is true.
    logical(c_bool), intent(in) :: element
    r = transfer(element, 0_i8) /= 0
  end function is_true

  pure subroutine lu_factor(a, pivots, a_rows, result)
    integer(i64), intent(in) :: a_rows
    logical(c_bool), intent(out) :: result
    real(dp), intent(inout) :: a(a_rows, a_rows)
    integer(i32), intent(inout) :: pivots(a_rows)
    logical(c_bool) :: singular
    integer(i64) :: start, k, row, i, j
    real(dp) :: x, x_2, t, inverse, factor

    singular = .false.
    do start = 0, a_rows - 1, 32
      do k = start + 1, min(start + 32, a_rows)
        row = k - 1
        do i = k, a_rows - 1
          x = a(i + 1, k)
          x_2 = a(row + 1, k)
          if (abs(x) > abs(x_2)) row = i
        end do
        pivots(k) = int(row + 1, i32)
        do j = 1, a_rows
          t = a(k, j)
          a(k, j) = a(row + 1, j)
          a(row + 1, j) = t
        end do
        if (a(k, k) == 0.0_dp) then
          singular = .true.
        else
          inverse = 1.0_dp/a(k, k)
          do i = k + 1, a_rows
            a(i, k) = a(i, k)*inverse
          end do
        end if
        do j = k + 1, min(start + 32, a_rows)
          factor = a(k, j)
          do i = k + 1, a_rows
            a(i, j) = a(i, j) - factor*a(i, k)
          end do
        end do
      end do
      do j = min(start + 32, a_rows) + 1, a_rows
        do k = start + 1, start + 32
          factor = a(k, j)
          do i = k + 1, a_rows
            a(i, j) = a(i, j) - factor*a(i, k)
          end do
        end do
      end do
    end do
    result = singular
  end subroutine lu_factor

  pure subroutine forward_substitute(a, b, a_rows, b_rows)
    integer(i64), intent(in) :: a_rows, b_rows
    real(dp), intent(in) :: a(a_rows, a_rows)
    real(dp), intent(inout) :: b(a_rows, b_rows)
    integer(i64) :: start, k, j, i
    real(dp) :: factor

    do start = 0, b_rows - 1, 32
      do k = 1, a_rows
        do j = start + 1, min(start + 32, b_rows)
          factor = b(k, j)
          do i = k + 1, a_rows
            b(i, j) = b(i, j) - factor*a(i, k)
          end do
        end do
      end do
    end do
  end subroutine forward_substitute

  pure subroutine back_substitute(a, b, a_rows, b_rows)
    integer(i64), intent(in) :: a_rows, b_rows
    real(dp), intent(in) :: a(a_rows, a_rows)
    real(dp), intent(inout) :: b(a_rows, b_rows)
    integer(i64) :: start, k, j, i
    real(dp) :: factor

    do start = 0, b_rows - 1, 32
      do k = a_rows, 1, -1
        do j = start + 1, min(start + 32, b_rows)
          b(k, j) = b(k, j)/a(k, k)
          factor = b(k, j)
          do i = 1, k - 1
            b(i, j) = b(i, j) - factor*a(i, k)
          end do
        end do
      end do
    end do
  end subroutine back_substitute

  pure subroutine forward_substitute_2(a, b, a_rows)
    integer(i64), intent(in) :: a_rows
    real(dp), intent(in) :: a(a_rows, a_rows)
    real(dp), intent(inout) :: b(a_rows, 1)
    integer(i64) :: k, i
    real(dp) :: factor

    do k = 1, a_rows
      factor = b(k, 1)
      do i = k + 1, a_rows
        b(i, 1) = b(i, 1) - factor*a(i, k)
      end do
    end do
  end subroutine forward_substitute_2

  pure subroutine back_substitute_2(a, b, a_rows)
    integer(i64), intent(in) :: a_rows
    real(dp), intent(in) :: a(a_rows, a_rows)
    real(dp), intent(inout) :: b(a_rows, 1)
    integer(i64) :: k, i
    real(dp) :: factor

    do k = a_rows, 1, -1
      b(k, 1) = b(k, 1)/a(k, k)
      factor = b(k, 1)
      do i = 1, k - 1
        b(i, 1) = b(i, 1) - factor*a(i, k)
      end do
    end do
  end subroutine back_substitute_2

  ! Linear Kalman filter with the Joseph covariance update and missing observations.
  !
  ! Predict x = F x, P = F P F^T + Q. With S = H P H^T + R and K = P H^T S^-1 update
  ! x += K y, P = (I - K H) P (I - K H)^T + K R K^T. nis[t] = y^T S^-1 y.
  pure subroutine kalman_joseph(F, H, Q, R, obs, valid, states, P, nis, status)
    real(dp), intent(in) :: F(:, :), H(:, :), Q(:, :), R(:, :), obs(:, :)
    logical(c_bool), intent(in) :: valid(:)
    real(dp), intent(inout) :: states(:, :), P(:, :), nis(:)
    integer(i32), intent(out) :: status
    integer(i64) :: NS, NM, NT, t, j, k, i
    real(dp), allocatable :: x(:), x_2(:), y(:), H_times_P(:, :), S(:, :), columns(:, :)
    real(dp), allocatable :: columns_2(:, :), ones(:, :), A(:, :), columns_3(:, :)
    integer(i32), allocatable :: pivots(:)
    logical(c_bool) :: lu_factor_result, lu_factor_result_2
    integer(i32) :: t2
    real(dp) :: t3

    status = 0
    NS = size(F, 2, kind=i64)
    NM = size(H, 2, kind=i64)
    NT = size(obs, 2, kind=i64)
    if (any(shape(F) /= [NS, NS]) .or. any(shape(H) /= [NS, NM]) .or. any(shape(Q) /= shape(F)) &
        .or. any(shape(R) /= [NM, NM]) .or. any(shape(obs) /= [NM, NT]) &
        .or. size(valid, kind=i64) /= NT .or. any(shape(states) /= [NS, NT]) &
        .or. any(shape(P) /= shape(F)) .or. size(nis) /= size(valid)) &
        error stop "kalman_joseph: shapes differ"
    allocate (x(NS), x_2(NS), y(NM), columns(NM, NS), pivots(NM), columns_3(NM, 1))
    allocate (H_times_P, mold=H)
    allocate (S, columns_2, mold=R)
    allocate (ones, A, mold=F)
    x = 0.0_dp
    do t = 1, NT
      x_2 = matmul(x, F)
      P = matmul(transpose(F), matmul(P, F)) + Q
      nis(t) = 0.0_dp
      if (is_true(valid(t))) then
        y = obs(:, t) - matmul(x_2, H)
        H_times_P = matmul(P, H)
        S = matmul(transpose(H), H_times_P) + R
        columns = transpose(H_times_P)
        columns_2 = transpose(S)
        call lu_factor(columns_2, pivots, NM, lu_factor_result)
        if (lu_factor_result) status = 2  ! LinAlgError: Singular matrix
        if (status /= 0) return
        do j = 1, NS
          do k = 1, NM
            t2 = pivots(k)
            t3 = columns(k, j)
            columns(k, j) = columns(int(t2, i64), j)
            columns(int(t2, i64), j) = t3
          end do
        end do
        call forward_substitute(columns_2, columns, NM, NS)
        call back_substitute(columns_2, columns, NM, NS)
        do i = 0, NS - 1
          do j = 0, NS - 1
            ones(j + 1, i + 1) = real(merge(1, 0, j - i == 0), dp)
          end do
        end do
        A = ones - matmul(H, columns)
        P = matmul(transpose(A), matmul(P, A)) + matmul(transpose(columns), matmul(R, columns))
        columns_3(:, 1) = y
        columns_2 = transpose(S)
        call lu_factor(columns_2, pivots, NM, lu_factor_result_2)
        if (lu_factor_result_2) status = 3  ! LinAlgError: Singular matrix
        if (status /= 0) return
        do k = 1, NM
          t2 = pivots(k)
          t3 = columns_3(k, 1)
          columns_3(k, 1) = columns_3(int(t2, i64), 1)
          columns_3(int(t2, i64), 1) = t3
        end do
        call forward_substitute_2(columns_2, columns_3, NM)
        call back_substitute_2(columns_2, columns_3, NM)
        nis(t) = dot_product(y, columns_3(:, 1))
        x = x_2 + matmul(y, columns)
      else
        x = x_2
      end if
      states(:, t) = x
    end do
  end subroutine kalman_joseph

  integer(i64) function kalman_joseph_fp64_workspace_size(NM, NS, NT) result(bytes) bind(C)
    integer(i64), value :: NM, NS, NT

    bytes = 0
  end function kalman_joseph_fp64_workspace_size

  integer(i32) function kalman_joseph_fp64_try(F, H, P, Q, R, nis, obs, states, valid, NM, NS, NT, &
                                               workspace, workspace_size) result(status) bind(C)
    integer(i64), value :: NM, NS, NT, workspace_size
    real(dp), intent(in) :: F(NS, NS), H(NS, NM), Q(NS, NS), R(NM, NM), obs(NM, NT)
    real(dp), intent(inout) :: P(NS, NS), nis(NT), states(NS, NT)
    logical(c_bool), intent(in) :: valid(NT)
    type(*), optional :: workspace(*)

    status = 0
    call kalman_joseph(F, H, Q, R, obs, valid, states, P, nis, status)
  end function kalman_joseph_fp64_try

  subroutine kalman_joseph_fp64(F, H, P, Q, R, nis, obs, states, valid, NM, NS, NT, workspace, &
                                workspace_size) bind(C)
    integer(i64), value :: NM, NS, NT, workspace_size
    real(dp), intent(in) :: F(NS, NS), H(NS, NM), Q(NS, NS), R(NM, NM), obs(NM, NT)
    real(dp), intent(inout) :: P(NS, NS), nis(NT), states(NS, NT)
    logical(c_bool), intent(in) :: valid(NT)
    type(*), optional :: workspace(*)

    select case (kalman_joseph_fp64_try(F, H, P, Q, R, nis, obs, states, valid, NM, NS, NT, &
                                        workspace, workspace_size))
    case (1)
      error stop "kalman_joseph_numpy.py:4: out of memory"
    case (2)
      error stop "kalman_joseph_numpy.py:19: LinAlgError: Singular matrix"
    case (3)
      error stop "kalman_joseph_numpy.py:23: LinAlgError: Singular matrix"
    end select
  end subroutine kalman_joseph_fp64

end module kalman_joseph_fp64_module
