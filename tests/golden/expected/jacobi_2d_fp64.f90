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
    integer(i64) :: rows, bands, together, deepest, step0, span, closing, band, low, high, slope
    integer(i64) :: front, step, depth, first, end_, first_2, end_2, i, j

    rows = max(32768/max(N, 1_i64), 1_i64)
    bands = max(min(N*N/625, N/7, thread_count()), 1_i64)
    together = max(min(max(N/bands - 6, 0_i64)/4, 16_i64), 1_i64)
    deepest = 2*together - 1
    !$omp parallel private(step0, span, closing, band, low, high, slope, front, step, depth, &
    !$omp&  first, end_, first_2, end_2, i, j) if (bands > 1)
    ! Up to 16 steps cross the grid together, each behind the one before.
    do step0 = 0, steps - 1, together
      span = max(2*deepest + N, 0_i64)
      ! Each thread takes a band of rows, and then closes the gap before it.
      do closing = 0, 1
        !$omp do private(low, high, slope, front, step, depth, first, end_, first_2, end_2, i, j)
        do band = 0, bands - 1
          low = band*span/bands - deepest
          high = merge(low, (band + 1)*span/bands - deepest, closing == 1)
          slope = merge(-1_i64, 1_i64, closing == 1)
          do front = low, merge(2*deepest + low, high, closing == 1) - 1, rows
            do step = step0, min(step0 + together, steps) - 1
              depth = 2*(step - step0)
              first = max(slope*depth + low, front - depth)
              end_ = min(front + rows - depth, high - slope*depth)
              first_2 = max(slope*(depth + 1) + low, front - depth - 1)
              end_2 = min(front + rows - depth - 1, high - slope*(depth + 1))
              do i = max(first - 1, 0_i64) + 1, min(end_ - 1, N - 2)
                !$omp simd
                do j = 1, N - 2
                  v(j, i) = 0.2_dp*(u(j, i) + u(j, i - 1) + u(j, i + 1) + u(j - 1, i) + u(j + 1, i))
                end do
              end do
              do i = max(first_2 - 1, 0_i64) + 1, min(end_2 - 1, N - 2)
                !$omp simd
                do j = 1, N - 2
                  u(j, i) = 0.2_dp*(v(j, i) + v(j, i - 1) + v(j, i + 1) + v(j - 1, i) + v(j + 1, i))
                end do
              end do
            end do
          end do
        end do
      end do
    end do
    !$omp end parallel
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
