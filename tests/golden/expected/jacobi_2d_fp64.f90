! ndport-generated from jacobi_2d_numpy.py; delete this line to keep your edits.
! Axes are reversed and start at 0: NumPy's a[i, j] is a(j, i).
!
! Five-point averaging, from u into v and back. The edges stay fixed.
module jacobi_2d_fp64_module
  use, intrinsic :: iso_c_binding, only: dp => c_double, i8 => c_int8_t, i32 => c_int32_t, &
      i64 => c_int64_t
  implicit none
  private
  public :: jacobi_2d_fp64, jacobi_2d_fp64_try, jacobi_2d_fp64_workspace_size

  integer(i64), parameter :: THREADED_SIZE = 16666_i64

contains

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

  subroutine jacobi_2d(u, v, N, steps)
    integer(i64), value :: N, steps
    real(dp), intent(inout) :: u(0:N - 1, 0:N - 1), v(0:N - 1, 0:N - 1)
    integer(i64) :: step0, front, step, first, i, j

    if (N*N > 200000 .and. thread_count() <= min(steps, 4_i64)) then
      ! Up to 4 steps cross the grid together, each 10 rows behind the one before.
      do step0 = 0, steps - 1, 4
        do front = 0, N + 28, 8
          !$omp parallel do private(first, i, j) if (thread_count() > 1)
          do step = step0, min(step0 + 4, steps) - 1
            first = 10*step0 + front - 10*step
            do i = max(first, 0_i64), min(first + 8, N - 1) - 1
              if (i + 2 < N) then
                !$omp simd
                do j = 1, N - 2
                  v(j, i + 1) = 0.2_dp*(u(j, i + 1) + u(j, i) + u(j, i + 2) + u(j - 1, i + 1) &
                                        + u(j + 1, i + 1))
                end do
              end if
              if (i >= 1) then
                !$omp simd
                do j = 1, N - 2
                  u(j, i) = 0.2_dp*(v(j, i) + v(j, i - 1) + v(j, i + 1) + v(j - 1, i) + v(j + 1, i))
                end do
              end if
            end do
          end do
        end do
      end do
    else
      do step = 0, steps - 1
        !$omp parallel do private(j) if (N*N > THREADED_SIZE)
        do i = 1, N - 2
          !$omp simd
          do j = 1, N - 2
            v(j, i) = 0.2_dp*(u(j, i) + u(j, i - 1) + u(j, i + 1) + u(j - 1, i) + u(j + 1, i))
          end do
        end do
        !$omp parallel do private(j) if (N*N > THREADED_SIZE)
        do i = 1, N - 2
          !$omp simd
          do j = 1, N - 2
            u(j, i) = 0.2_dp*(v(j, i) + v(j, i - 1) + v(j, i + 1) + v(j - 1, i) + v(j + 1, i))
          end do
        end do
      end do
    end if
  end subroutine jacobi_2d

  integer(i64) function jacobi_2d_fp64_workspace_size(N, steps) result(bytes) bind(C)
    integer(i64), value :: N, steps

    bytes = 0
  end function jacobi_2d_fp64_workspace_size

  integer(i32) function jacobi_2d_fp64_try(u, v, N, steps, workspace, workspace_size) &
      result(status) bind(C)
    integer(i64), value :: N, steps, workspace_size
    real(dp), intent(inout) :: u(0:N - 1, 0:N - 1), v(0:N - 1, 0:N - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)

    status = 0
    call jacobi_2d(u, v, N, steps)
  end function jacobi_2d_fp64_try

  subroutine jacobi_2d_fp64(u, v, N, steps, workspace, workspace_size) bind(C)
    integer(i64), value :: N, steps, workspace_size
    real(dp), intent(inout) :: u(0:N - 1, 0:N - 1), v(0:N - 1, 0:N - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)

    select case (jacobi_2d_fp64_try(u, v, N, steps, workspace, workspace_size))
    case (1)
      error stop "jacobi_2d_numpy.py:1: out of memory"
    end select
  end subroutine jacobi_2d_fp64

end module jacobi_2d_fp64_module
