! ndport-generated from layer_norm_numpy.py; delete this line to keep your edits.
! Axes are reversed and start at 0: NumPy's a[i, j] is a(j, i).
!
! Scale each row to mean 0 and variance 1, then apply a gain and a bias.
module layer_norm_fp64_module
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_intptr_t, c_loc, dp => c_double, &
      i8 => c_int8_t, i32 => c_int32_t, i64 => c_int64_t
  implicit none
  private
  public :: layer_norm_fp64, layer_norm_fp64_try, layer_norm_fp64_workspace_size

  integer(i64), parameter :: BLOCK_SIZE = 2048_i64
  integer(i64), parameter :: THREADED_SIZE = 20000_i64

contains

  integer(i64) function thread_id() result(r)
    !$ interface
    !$   integer(i32) function omp_get_thread_num() bind(C)
    !$     import
    !$   end function omp_get_thread_num
    !$ end interface
    r = 0
    !$ r = omp_get_thread_num()
  end function thread_id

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

  pure integer(i64) function pad_to_64(bytes) result(r)
    integer(i64), value :: bytes
    r = (bytes + 63)/64*64
  end function pad_to_64

  subroutine layer_norm(bias, gain, out, x, centred, TOKENS, WIDTH, eps)
    integer(i64), value :: TOKENS, WIDTH
    real(dp), value :: eps
    real(dp), intent(in) :: bias(0:WIDTH - 1), gain(0:WIDTH - 1), x(0:WIDTH - 1, 0:TOKENS - 1)
    real(dp), intent(inout) :: out(0:WIDTH - 1, 0:TOKENS - 1)
    real(dp), intent(inout) :: centred(0:thread_count()*(8*((WIDTH + 7)/8) + 512) - 513)
    integer(i64) :: i, centred_at, block_, j
    real(dp) :: t, part, t2, t3, variance, t4

    !$omp parallel do private(centred_at, t, block_, part, j, t2, t3, variance, t4) &
    !$omp&  if (TOKENS*WIDTH > THREADED_SIZE)
    do i = 0, TOKENS - 1
      centred_at = thread_id()*(8*((WIDTH + 7)/8) + 512)
      t = 0.0_dp
      do block_ = 0, WIDTH - 1, BLOCK_SIZE
        part = 0.0_dp
        !$omp simd reduction(+:part)
        do j = block_, min(block_ + BLOCK_SIZE, WIDTH) - 1
          part = part + x(j, i)
        end do
        t = t + part
      end do
      t2 = t/real(WIDTH, dp)
      t3 = 0.0_dp
      do block_ = 0, WIDTH - 1, BLOCK_SIZE
        part = 0.0_dp
        !$omp simd reduction(+:part)
        do j = block_, min(block_ + BLOCK_SIZE, WIDTH) - 1
          centred(centred_at + j) = x(j, i) - t2
          part = part + centred(centred_at + j)*centred(centred_at + j)
        end do
        t3 = t3 + part
      end do
      variance = t3/real(WIDTH, dp)
      t4 = sqrt(variance + eps)
      !$omp simd
      do j = 0, WIDTH - 1
        out(j, i) = gain(j)*centred(centred_at + j)/t4 + bias(j)
      end do
    end do
  end subroutine layer_norm

  integer(i64) function layer_norm_fp64_workspace_size(TOKENS, WIDTH, eps) result(bytes) bind(C)
    integer(i64), value :: TOKENS, WIDTH
    real(dp), value :: eps

    bytes = pad_to_64(8*max(thread_count()*(8*shifta(WIDTH + 7, 3) + 512) - 512, 0_i64))
  end function layer_norm_fp64_workspace_size

  integer(i32) function layer_norm_fp64_try(bias, gain, out, x, TOKENS, WIDTH, eps, workspace, &
                                            workspace_size) result(status) bind(C)
    integer(i64), value :: TOKENS, WIDTH, workspace_size
    real(dp), value :: eps
    real(dp), intent(in) :: bias(0:WIDTH - 1), gain(0:WIDTH - 1), x(0:WIDTH - 1, 0:TOKENS - 1)
    real(dp), intent(inout) :: out(0:WIDTH - 1, 0:TOKENS - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)
    integer(i8), allocatable, target :: owned(:)
    integer(i8), pointer, contiguous :: memory(:)
    integer(i64) :: needed, cursor
    real(dp), pointer, contiguous :: centred_memory(:)

    status = 0
    needed = layer_norm_fp64_workspace_size(TOKENS, WIDTH, eps)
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
    call c_f_pointer(c_loc(memory(cursor)), centred_memory, &
                     [max(thread_count()*(8*shifta(WIDTH + 7, 3) + 512) - 512, 0_i64)])
    call layer_norm(bias, gain, out, x, centred_memory, TOKENS, WIDTH, eps)
  end function layer_norm_fp64_try

  subroutine layer_norm_fp64(bias, gain, out, x, TOKENS, WIDTH, eps, workspace, workspace_size) &
      bind(C)
    integer(i64), value :: TOKENS, WIDTH, workspace_size
    real(dp), value :: eps
    real(dp), intent(in) :: bias(0:WIDTH - 1), gain(0:WIDTH - 1), x(0:WIDTH - 1, 0:TOKENS - 1)
    real(dp), intent(inout) :: out(0:WIDTH - 1, 0:TOKENS - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)

    select case (layer_norm_fp64_try(bias, gain, out, x, TOKENS, WIDTH, eps, workspace, &
                                     workspace_size))
    case (1)
      error stop "layer_norm_numpy.py:4: out of memory"
    end select
  end subroutine layer_norm_fp64

end module layer_norm_fp64_module
