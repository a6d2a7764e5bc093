! ndport-generated from multigrid_vcycle_numpy.py; delete this line to keep your edits.
! Axes are reversed and start at 1: NumPy's a[i, j] is a(j + 1, i + 1).
module multigrid_vcycle_fp64_module
  use, intrinsic :: iso_c_binding, only: dp => c_double, i32 => c_int32_t, i64 => c_int64_t
  implicit none
  private
  public :: multigrid_vcycle, multigrid_vcycle_fp64, multigrid_vcycle_fp64_try, &
      multigrid_vcycle_fp64_workspace_size

contains

  elemental logical function isinf_f64(x) result(r)
    real(dp), value :: x
    r = abs(x) > huge(x)
  end function isinf_f64

  elemental logical function isfinite_f64(x) result(r)
    real(dp), value :: x
    r = abs(x) <= huge(x)
  end function isfinite_f64

  pure subroutine residual(u, f, h, r, status)
    real(dp), intent(in) :: u(:, :), f(:, :), h
    real(dp), intent(inout) :: r(:, :)
    integer(i32), intent(out) :: status
    integer(i64) :: nx, ny

    status = 0
    nx = size(u, 2, kind=i64)
    ny = size(u, 1, kind=i64)
    if (isinf_f64(h**2) .and. isfinite_f64(h)) status = 2  ! OverflowError at line 7
    if (status /= 0) return
    r = 0.0_dp
    r(2:ny - 1, 2:nx - 1) = f(2:ny - 1, 2:nx - 1) &
        + (u(2:ny - 1, 3:nx) + u(2:ny - 1, 1:nx - 2) + u(3:ny, 2:nx - 1) + u(1:ny - 2, 2:nx - 1) &
           - 4.0_dp*u(2:ny - 1, 2:nx - 1))/h**2
  end subroutine residual

  pure subroutine smooth(u, f, h, sweeps, status)
    real(dp), intent(inout) :: u(:, :)
    real(dp), intent(in) :: f(:, :), h
    integer(i64), intent(in) :: sweeps
    integer(i32), intent(out) :: status
    real(dp), allocatable :: residual_result(:, :)
    integer(i64) :: i

    status = 0
    if (isinf_f64(h**2) .and. isfinite_f64(h)) status = 3  ! OverflowError at line 13
    if (status /= 0) return
    allocate (residual_result, mold=u)
    do i = 1, sweeps
      call residual(u, f, h, residual_result, status)
      if (status /= 0) return
      u = u + 0.2_dp*h**2*residual_result
    end do
  end subroutine smooth

  pure recursive subroutine vcycle(u, f, h, depth_left, status)
    real(dp), intent(inout) :: u(:, :)
    real(dp), intent(in) :: f(:, :), h
    integer(i64), intent(in) :: depth_left
    integer(i32), intent(out) :: status
    integer(i64) :: nx, ny
    real(dp), allocatable :: r(:, :), e(:, :), rx(:, :), rc(:, :), ec(:, :)

    status = 0
    nx = size(u, 2, kind=i64)
    ny = size(u, 1, kind=i64)
    if (depth_left <= 0) status = 4  ! RecursionError: maximum recursion depth exceeded
    if (status /= 0) return
    allocate (r, e, mold=u)
    if (min(ny, nx) <= 3) then
      call smooth(u, f, h, 20_i64, status)
    else
      call smooth(u, f, h, 2_i64, status)
      if (status /= 0) return
      call residual(u, f, h, r, status)
      if (status /= 0) return
      allocate (rx(ny, nx/2 - 1))
      rx = 0.25_dp*r(:, 2:2*(nx/2) - 2:2) + 0.5_dp*r(:, 3:2*(nx/2) - 1:2) &
          + 0.25_dp*r(:, 4:2*(nx/2):2)
      allocate (rc(ny/2 + 1, nx/2 + 1))
      rc = 0.0_dp
      rc(2:ny/2, 2:nx/2) = 0.25_dp*rx(2:2*(ny/2) - 2:2, :) + 0.5_dp*rx(3:2*(ny/2) - 1:2, :) &
          + 0.25_dp*rx(4:2*(ny/2):2, :)
      allocate (ec(ny/2 + 1, nx/2 + 1))
      ec = 0.0_dp
      call vcycle(ec, rc, 2.0_dp*h, depth_left - 1, status)
      if (status /= 0) return
      e = 0.0_dp
      if (nx/2 + 1 /= (nx + 1)/2) status = 5  ! ValueError at line 29
      if (status /= 0) return
      if (ny/2 + 1 /= (ny + 1)/2) status = 5  ! ValueError at line 29
      if (status /= 0) return
      e(1:2*(ny/2) + 1:2, 1:2*(nx/2) + 1:2) = ec
      e(1:2*(ny/2) + 1:2, 2:2*(nx/2):2) = 0.5_dp*(ec(:, 1:nx/2) + ec(:, 2:nx/2 + 1))
      e(2:2*(ny/2):2, :) = 0.5_dp*(e(1:2*(ny/2) - 1:2, :) + e(3:2*(ny/2) + 1:2, :))
      u = u + e
      call smooth(u, f, h, 2_i64, status)
    end if
  end subroutine vcycle

  ! Geometric multigrid V(2,2) cycles for -laplace(u) = f with Dirichlet edges.
  !
  ! Damped Jacobi smoothing (weight 4/5), full-weighting restriction and bilinear
  ! prolongation. Each extent must be a power of two plus one.
  pure subroutine multigrid_vcycle(u, f, h, cycles, status)
    real(dp), intent(inout) :: u(:, :)
    real(dp), intent(in) :: f(:, :), h
    integer(i64), intent(in) :: cycles
    integer(i32), intent(out) :: status
    integer(i64) :: i

    status = 0
    if (any(shape(f) /= shape(u))) error stop "multigrid_vcycle: shapes differ"
    do i = 1, cycles
      call vcycle(u, f, h, 553_i64, status)
      if (status /= 0) return
    end do
  end subroutine multigrid_vcycle

  integer(i64) function multigrid_vcycle_fp64_workspace_size(NX, NY, cycles, h) result(bytes) &
      bind(C)
    integer(i64), value :: NX, NY, cycles
    real(dp), value :: h

    bytes = 0
  end function multigrid_vcycle_fp64_workspace_size

  integer(i32) function multigrid_vcycle_fp64_try(f, u, NX, NY, cycles, h, workspace, &
      workspace_size) result(status) bind(C)
    integer(i64), value :: NX, NY, cycles, workspace_size
    real(dp), value :: h
    real(dp), intent(in) :: f(NY, NX)
    real(dp), intent(inout) :: u(NY, NX)
    type(*), optional :: workspace(*)

    status = 0
    call multigrid_vcycle(u, f, h, cycles, status)
  end function multigrid_vcycle_fp64_try

  subroutine multigrid_vcycle_fp64(f, u, NX, NY, cycles, h, workspace, workspace_size) bind(C)
    integer(i64), value :: NX, NY, cycles, workspace_size
    real(dp), value :: h
    real(dp), intent(in) :: f(NY, NX)
    real(dp), intent(inout) :: u(NY, NX)
    type(*), optional :: workspace(*)

    select case (multigrid_vcycle_fp64_try(f, u, NX, NY, cycles, h, workspace, workspace_size))
    case (1)
      error stop "multigrid_vcycle_numpy.py:36: out of memory"
    case (2)
      error stop "multigrid_vcycle_numpy.py:7: OverflowError: the result of ** is " // "too large"
    case (3)
      error stop "multigrid_vcycle_numpy.py:13: OverflowError: the result of ** is" // " too large"
    case (4)
      error stop "multigrid_vcycle_numpy.py:27: RecursionError: maximum recursion " &
          // "depth exceeded"
    case (5)
      error stop "multigrid_vcycle_numpy.py:29: ValueError: shape (nx // 2 + 1, ny" &
          // " // 2 + 1) does not broadcast to ((nx + 1) // 2, (ny + 1) // 2)"
    end select
  end subroutine multigrid_vcycle_fp64

end module multigrid_vcycle_fp64_module
