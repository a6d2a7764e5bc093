! ndport-generated from react_numpy.py; delete this line to keep your edits.
! Axes are reversed and start at 1: NumPy's a[i, j] is a(j + 1, i + 1).
!
! Two reacting chemicals on a periodic grid.
module react_fp64_module
  use, intrinsic :: iso_c_binding, only: dp => c_double, i32 => c_int32_t, i64 => c_int64_t
  implicit none
  private
  public :: react, react_fp64, react_fp64_try, react_fp64_workspace_size

  real(dp), parameter :: FEED = 0.035_dp  ! supply rate of u
  real(dp), parameter :: KILL = 0.065_dp  ! removal rate of v

contains

  ! Five-point stencil with periodic edges.
  pure function laplacian(a)
    real(dp), intent(in) :: a(:, :)
    real(dp), allocatable :: laplacian(:, :)

    allocate (laplacian, mold=a)
    laplacian = cshift(a, -1, 2) + cshift(a, 1, 2) + cshift(a, -1, 1) + cshift(a, 1, 1) - 4.0_dp*a
  end function laplacian

  ! Advance both concentrations in place.
  pure subroutine react(u, v, du, dv, steps)
    real(dp), intent(inout) :: u(:, :), v(:, :)
    real(dp), intent(in) :: du, dv
    integer(i64), intent(in) :: steps
    real(dp), allocatable :: reaction(:, :)
    integer(i64) :: step

    if (any(shape(v) /= shape(u))) error stop "react: shapes differ"
    allocate (reaction, mold=u)
    do step = 1, steps
      ! u + 2 v -> 3 v
      reaction = u*v**2
      u = u + (du*laplacian(u) - reaction + FEED*(1.0_dp - u))
      v = v + (dv*laplacian(v) + reaction - (FEED + KILL)*v)
    end do
  end subroutine react

  integer(i64) function react_fp64_workspace_size(NX, NY, du, dv, steps) result(bytes) bind(C)
    integer(i64), value :: NX, NY, steps
    real(dp), value :: du, dv

    bytes = 0
  end function react_fp64_workspace_size

  integer(i32) function react_fp64_try(u, v, NX, NY, du, dv, steps, workspace, workspace_size) &
      result(status) bind(C)
    integer(i64), value :: NX, NY, steps, workspace_size
    real(dp), value :: du, dv
    real(dp), intent(inout) :: u(NY, NX), v(NY, NX)
    type(*), optional :: workspace(*)

    status = 0
    call react(u, v, du, dv, steps)
  end function react_fp64_try

  subroutine react_fp64(u, v, NX, NY, du, dv, steps, workspace, workspace_size) bind(C)
    integer(i64), value :: NX, NY, steps, workspace_size
    real(dp), value :: du, dv
    real(dp), intent(inout) :: u(NY, NX), v(NY, NX)
    type(*), optional :: workspace(*)

    select case (react_fp64_try(u, v, NX, NY, du, dv, steps, workspace, workspace_size))
    case (1)
      error stop "react_numpy.py:14: out of memory"
    end select
  end subroutine react_fp64

end module react_fp64_module
