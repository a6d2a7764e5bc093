! ndport-generated from complex_abs_conj_numpy.py; delete this line to keep your edits.
! Axes are reversed and start at 0: NumPy's a[i, j] is a(j, i).
!
! abs of a complex number is its modulus, without overflow; vdot conjugates its first argument and
! dot does not.
module complex_abs_conj_fp64_module
  use, intrinsic :: iso_c_binding, only: dp => c_double, i8 => c_int8_t, i32 => c_int32_t, &
      i64 => c_int64_t
  implicit none
  private
  public :: complex_abs_conj_fp64, complex_abs_conj_fp64_try, complex_abs_conj_fp64_workspace_size

  integer(i64), parameter :: BLOCK_SIZE = 2048_i64

contains

  ! |x + iy| as NumPy computes it for arrays. Unlike hypot, it needs no call.
  elemental real(dp) function modulus_f64(x, y) result(r)
    real(dp), intent(in) :: x, y
    real(dp) :: major, ratio
    logical :: is_y
    ! An infinity counts before a NaN, and that before any number.
    is_y = abs(y) > huge(y) .or. (abs(x) <= huge(x) .and. .not. abs(x) >= abs(y))
    major = merge(abs(y), abs(x), is_y)
    ratio = merge(abs(x), abs(y), is_y)/major
    ratio = merge(ratio, real(1, dp), ratio < 1)
    r = sqrt(ratio*ratio + 1)*major
  end function modulus_f64

  subroutine complex_abs_conj(back, dots, size_, w, z, N)
    integer(i64), value :: N
    complex(dp), intent(inout) :: back(0:N - 1), dots(0:1)
    real(dp), intent(inout) :: size_(0:N - 1)
    complex(dp), intent(in) :: w(0:N - 1), z(0:N - 1)
    complex(dp) :: t, t2, part, part_2, z_2, t3, t4, t5
    integer(i64) :: block_, i
    real(dp) :: part_re, part_im, part_re_2, part_im_2

    t = (0.0_dp, 0.0_dp)
    t2 = (0.0_dp, 0.0_dp)
    do block_ = 0, N - 1, BLOCK_SIZE
      part = (0.0_dp, 0.0_dp)
      part_2 = (0.0_dp, 0.0_dp)
      part_re = 0.0_dp
      part_im = 0.0_dp
      part_re_2 = 0.0_dp
      part_im_2 = 0.0_dp
      !$omp simd reduction(+:part_re, part_im, part_re_2, part_im_2) private(z_2, t3, t4, t5)
      do i = block_, min(block_ + BLOCK_SIZE, N) - 1
        z_2 = z(i)*(1e+200_dp, 0.0_dp)
        size_(i) = modulus_f64(real(z_2), aimag(z_2))
        t3 = conjg(z(i))
        back(i) = t3*(0.0_dp, 1.0_dp) + cmplx(aimag(w(i)), 0.0_dp, dp)
        t4 = t3*w(i)
        part_re = part_re + real(t4)
        part_im = part_im + aimag(t4)
        t5 = z(i)*w(i)
        part_re_2 = part_re_2 + real(t5)
        part_im_2 = part_im_2 + aimag(t5)
      end do
      part = part + cmplx(part_re, part_im, dp)
      part_2 = part_2 + cmplx(part_re_2, part_im_2, dp)
      t = t + part
      t2 = t2 + part_2
    end do
    dots(0) = t
    dots(1) = t2
  end subroutine complex_abs_conj

  integer(i64) function complex_abs_conj_fp64_workspace_size(N) result(bytes) bind(C)
    integer(i64), value :: N

    bytes = 0
  end function complex_abs_conj_fp64_workspace_size

  integer(i32) function complex_abs_conj_fp64_try(back, dots, size_, w, z, N, workspace, &
      workspace_size) result(status) bind(C)
    integer(i64), value :: N, workspace_size
    complex(dp), intent(inout) :: back(0:N - 1), dots(0:1)
    real(dp), intent(inout) :: size_(0:N - 1)
    complex(dp), intent(in) :: w(0:N - 1), z(0:N - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)

    status = 0
    call complex_abs_conj(back, dots, size_, w, z, N)
  end function complex_abs_conj_fp64_try

  subroutine complex_abs_conj_fp64(back, dots, size_, w, z, N, workspace, workspace_size) bind(C)
    integer(i64), value :: N, workspace_size
    complex(dp), intent(inout) :: back(0:N - 1), dots(0:1)
    real(dp), intent(inout) :: size_(0:N - 1)
    complex(dp), intent(in) :: w(0:N - 1), z(0:N - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)

    select case (complex_abs_conj_fp64_try(back, dots, size_, w, z, N, workspace, workspace_size))
    case (1)
      error stop "complex_abs_conj_numpy.py:4: out of memory"
    end select
  end subroutine complex_abs_conj_fp64

end module complex_abs_conj_fp64_module
