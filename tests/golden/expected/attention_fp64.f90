! ndport-generated from attention_numpy.py; delete this line to keep your edits.
! Axes are reversed and start at 0: NumPy's a[i, j] is a(j, i).
!
! In each head, every token takes a mean of the values, weighted by how well keys match.
module attention_fp64_module
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_intptr_t, c_loc, dp => c_double, &
      i8 => c_int8_t, i32 => c_int32_t, i64 => c_int64_t
  implicit none
  private
  public :: attention_fp64, attention_fp64_try, attention_fp64_workspace_size

  real(dp), parameter :: minus_inf_f64 = transfer(-4503599627370496_i64, 1.0_dp)

  interface
    subroutine dgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
      import
      character, intent(in) :: transa, transb
      integer(i32), intent(in) :: m, n, k, lda, ldb, ldc
      real(dp), intent(in) :: alpha, a(*), b(*), beta
      real(dp), intent(inout) :: c(*)
    end subroutine dgemm
  end interface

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

  ! x, or 0 if the flag is 1. A compiler would turn a merge into a branch, and undo it for vectors.
  elemental real(dp) function cleared_f64(x, flag) result(r)
    real(dp), value :: x
    integer, value :: flag
    r = transfer(iand(transfer(x, 0_i64), flag - 1_i64), x)
  end function cleared_f64

  ! exp. The vector routine is ten times slower if a lane underflows.
  elemental real(dp) function tame_exp_f64(x) result(r)
    real(dp), value :: x
    integer :: vanishes
    vanishes = merge(1, 0, x < -746)
    r = cleared_f64(exp(cleared_f64(x, vanishes)), vanishes)
  end function tame_exp_f64

  elemental real(dp) function max_f64(a, b) result(r)
    real(dp), value :: a, b
    r = merge(a, b, a > b .or. a /= a)
  end function max_f64

  elemental logical function isnan_f64(x) result(r)
    real(dp), value :: x
    r = x /= x
  end function isnan_f64

  elemental real(dp) function larger_f64(a, b) result(r)
    real(dp), value :: a, b
    r = merge(a, b, a > b)
  end function larger_f64

  elemental real(dp) function fmax_f64(a, b) result(r)
    real(dp), value :: a, b
    r = merge(a, b, a > b .or. b /= b)
  end function fmax_f64

  pure integer(i64) function pad_to_64(bytes) result(r)
    integer(i64), value :: bytes
    r = (bytes + 63)/64*64
  end function pad_to_64

  ! c = alpha a b + beta c, where a is m by k, b is k by n, and beta is 0 or 1.
  ! BLAS serves one thread only, since its own threads would fight with OpenMP's.
  subroutine multiply_float64(a, b, c, panel, rows_2, rows, m, n, k, a_size, a_start, a_row, &
                              b_size, b_start, b_row, b_column, c_size, c_start, c_row)
    integer(i64), value :: m, n, k, a_size, a_start, a_row, b_size, b_start, b_row, b_column, c_size
    integer(i64), value :: c_start, c_row
    real(dp), intent(in) :: a(0:a_size - 1), b(0:b_size - 1)
    real(dp), intent(inout) :: c(0:c_size - 1), panel(0:15, 0:255, 0:15)
    real(dp), intent(inout) :: rows_2(0:2048*thread_count() - 513), rows(0:255, 0:5)
    integer(i64) :: i, j, p, j0, p0, depth, strips, strip, i0, rows_at, lane
    real(dp) :: total, tile(0:15, 0:5), sum00, sum01, sum10, sum11, sum20, sum21, sum30, sum31
    real(dp) :: sum40, sum41, sum50, sum51, tile_2(0:15, 0:5)

    if (thread_count() == 1) then
      if (a_row >= k) then
        if (b_column == 1 .and. b_row >= n) then
          call dgemm("N", "N", int(n, i32), int(m, i32), int(k, i32), 1.0_dp, b(b_start), &
                     int(b_row, i32), a(a_start), int(a_row, i32), 0.0_dp, c(c_start), &
                     int(c_row, i32))
        else
          call dgemm("T", "N", int(n, i32), int(m, i32), int(k, i32), 1.0_dp, b(b_start), &
                     int(b_column, i32), a(a_start), int(a_row, i32), 0.0_dp, c(c_start), &
                     int(c_row, i32))
        end if
      else if (b_column == 1 .and. b_row >= n) then
        call dgemm("N", "T", int(n, i32), int(m, i32), int(k, i32), 1.0_dp, b(b_start), &
                   int(b_row, i32), a(a_start), 1_i32, 0.0_dp, c(c_start), int(c_row, i32))
      else
        call dgemm("T", "T", int(n, i32), int(m, i32), int(k, i32), 1.0_dp, b(b_start), &
                   int(b_column, i32), a(a_start), 1_i32, 0.0_dp, c(c_start), int(c_row, i32))
      end if
    else
      if (m*n > 20000) then
        !$omp parallel do private(j)
        do i = 0, m - 1
          !$omp simd
          do j = 0, n - 1
            c(i*c_row + j + c_start) = 0.0_dp
          end do
        end do
      else
        do i = 0, m - 1
          !$omp simd
          do j = 0, n - 1
            c(i*c_row + j + c_start) = 0.0_dp
          end do
        end do
      end if
      if (m*n*k < 4096 .and. m*n < 32) then
        do i = 0, m - 1
          do j = 0, n - 1
            total = 0.0_dp
            !$omp simd reduction(+:total)
            do p = 0, k - 1
              total = total + a(i*a_row + p + a_start)*b(p*b_row + j*b_column + b_start)
            end do
            c(i*c_row + j + c_start) = c(i*c_row + j + c_start) + 1.0_dp*total
          end do
        end do
      else
        do j0 = 0, n - 1, 256
          do p0 = 0, k - 1, 256
            depth = min(k - p0, 256_i64)
            strips = (min(n - j0, 256_i64) + 15)/16
            if (depth*strips > 1000) then
              !$omp parallel do private(p, j)
              do strip = 0, strips - 1
                if (b_column == 1 .and. 16*strip + j0 + 16 <= n) then
                  do p = 0, depth - 1
                    !$omp simd
                    do j = 0, 15
                      panel(j, p, strip) = b((p0 + p)*b_row + 16*strip + j0 + j + b_start)
                    end do
                  end do
                else
                  do p = 0, depth - 1
                    !$omp simd
                    do j = 0, 15
                      panel(j, p, strip) = b((p0 + p)*b_row &
                                             + min(16*strip + j0 + j, n - 1)*b_column + b_start)
                    end do
                  end do
                end if
              end do
            else
              do strip = 0, strips - 1
                if (b_column == 1 .and. 16*strip + j0 + 16 <= n) then
                  do p = 0, depth - 1
                    !$omp simd
                    do j = 0, 15
                      panel(j, p, strip) = b((p0 + p)*b_row + 16*strip + j0 + j + b_start)
                    end do
                  end do
                else
                  do p = 0, depth - 1
                    !$omp simd
                    do j = 0, 15
                      panel(j, p, strip) = b((p0 + p)*b_row &
                                             + min(16*strip + j0 + j, n - 1)*b_column + b_start)
                    end do
                  end do
                end if
              end do
            end if
            if (((m + 5)/6)*depth*strips > 400) then
              !$omp parallel do private(rows_at, i, p, strip, tile, lane, sum00, sum01, sum10, &
              !$omp&  sum11, sum20, sum21, sum30, sum31, sum40, sum41, sum50, sum51, j)
              do i0 = 0, m - 1, 6
                rows_at = 2048*thread_id()
                do i = 0, 5
                  !$omp simd
                  do p = 0, depth - 1
                    rows_2(rows_at + 256*i + p) = a(min(i0 + i, m - 1)*a_row + p0 + p + a_start)
                  end do
                end do
                do strip = 0, strips - 1
                  !$omp simd private(sum00, sum01, sum10, sum11, sum20, sum21, sum30, sum31, &
                  !$omp&  sum40, sum41, sum50, sum51, p)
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
                      sum00 = sum00 + rows_2(rows_at + p)*panel(lane, p, strip)
                      sum01 = sum01 + rows_2(rows_at + p)*panel(lane + 8, p, strip)
                      sum10 = sum10 + rows_2(rows_at + 256 + p)*panel(lane, p, strip)
                      sum11 = sum11 + rows_2(rows_at + 256 + p)*panel(lane + 8, p, strip)
                      sum20 = sum20 + rows_2(rows_at + 512 + p)*panel(lane, p, strip)
                      sum21 = sum21 + rows_2(rows_at + 512 + p)*panel(lane + 8, p, strip)
                      sum30 = sum30 + rows_2(rows_at + 768 + p)*panel(lane, p, strip)
                      sum31 = sum31 + rows_2(rows_at + 768 + p)*panel(lane + 8, p, strip)
                      sum40 = sum40 + rows_2(rows_at + 1024 + p)*panel(lane, p, strip)
                      sum41 = sum41 + rows_2(rows_at + 1024 + p)*panel(lane + 8, p, strip)
                      sum50 = sum50 + rows_2(rows_at + 1280 + p)*panel(lane, p, strip)
                      sum51 = sum51 + rows_2(rows_at + 1280 + p)*panel(lane + 8, p, strip)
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
                      c((i0 + i)*c_row + 16*strip + j0 + j + c_start) = &
                          c((i0 + i)*c_row + 16*strip + j0 + j + c_start) + 1.0_dp*tile(j, i)
                    end do
                  end do
                end do
              end do
            else
              do i0 = 0, m - 1, 6
                do i = 0, 5
                  !$omp simd
                  do p = 0, depth - 1
                    rows(p, i) = a(min(i0 + i, m - 1)*a_row + p0 + p + a_start)
                  end do
                end do
                do strip = 0, strips - 1
                  !$omp simd private(sum00, sum01, sum10, sum11, sum20, sum21, sum30, sum31, &
                  !$omp&  sum40, sum41, sum50, sum51, p)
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
                    tile_2(lane, 0) = sum00
                    tile_2(lane + 8, 0) = sum01
                    tile_2(lane, 1) = sum10
                    tile_2(lane + 8, 1) = sum11
                    tile_2(lane, 2) = sum20
                    tile_2(lane + 8, 2) = sum21
                    tile_2(lane, 3) = sum30
                    tile_2(lane + 8, 3) = sum31
                    tile_2(lane, 4) = sum40
                    tile_2(lane + 8, 4) = sum41
                    tile_2(lane, 5) = sum50
                    tile_2(lane + 8, 5) = sum51
                  end do
                  do i = 0, min(m - i0, 6_i64) - 1
                    !$omp simd
                    do j = 0, min(n - 16*strip - j0, 16_i64) - 1
                      c((i0 + i)*c_row + 16*strip + j0 + j + c_start) = &
                          c((i0 + i)*c_row + 16*strip + j0 + j + c_start) + 1.0_dp*tile_2(j, i)
                    end do
                  end do
                end do
              end do
            end if
          end do
        end do
      end if
    end if
  end subroutine multiply_float64

  subroutine attention(keys, out, queries, values, match_or_rows_memory, panel_or_weights, &
                       scratch, scratch_2, BATCH, HEADS, TOKENS, WIDTH, status)
    integer(i64), value :: BATCH, HEADS, TOKENS, WIDTH
    real(dp), intent(in) :: keys(0:WIDTH - 1, 0:TOKENS - 1, 0:HEADS - 1, 0:BATCH - 1)
    real(dp), intent(in) :: queries(0:WIDTH - 1, 0:TOKENS - 1, 0:HEADS - 1, 0:BATCH - 1)
    real(dp), intent(in) :: values(0:WIDTH - 1, 0:TOKENS - 1, 0:HEADS - 1, 0:BATCH - 1)
    real(dp), intent(inout) :: out(0:WIDTH - 1, 0:TOKENS - 1, 0:HEADS - 1, 0:BATCH - 1)
    real(dp), intent(inout) :: match_or_rows_memory(0:merge(thread_count(), 1_i64, &
        BATCH*HEADS >= thread_count())* &
        (8*((max(TOKENS*TOKENS, 2048*thread_count() - 512) + 7)/8) + 512) - 513)
    real(dp), intent(inout) :: panel_or_weights(0:merge(thread_count(), 1_i64, &
        BATCH*HEADS >= thread_count())*(8*((max(TOKENS, 65536_i64) + 7)/8) + 512) - 513)
    real(dp), intent(inout) :: scratch(0:merge(thread_count(), 1_i64, &
                                               BATCH*HEADS >= thread_count())* &
                                       (8*((max(TOKENS*TOKENS, 2048*thread_count() - 512) + 7)/8) &
                                        + 512) - 513)
    real(dp), intent(inout) :: scratch_2(0:2048* &
                                         merge(thread_count(), 1_i64, &
                                               BATCH*HEADS >= thread_count()) - 513)
    integer(i32), intent(out) :: status
    integer(i64) :: i, j, match_at, tmp_at, panel_at, rows_memory_at, rows_at, k, weights_at, l
    integer(i64) :: panel_at_2, rows_memory_at_2, rows_at_2
    real(dp) :: t, t2, largest, nans, t3
    !$omp declare reduction(omp_fmax_f64 : real(dp) : omp_out = fmax_f64(omp_out, omp_in)) &
    !$omp&  initializer(omp_priv = minus_inf_f64)

    status = 0
    if (TOKENS > 2147483647 .or. WIDTH > 2147483647) then
      status = 2  ! OverflowError at line 6
      return
    end if
    if (TOKENS < 1) then
      status = 3  ! ValueError: the maximum of an empty axis has no value
      return
    end if
    !$omp parallel do collapse(2) private(match_at, tmp_at, panel_at, rows_memory_at, rows_at, t, &
    !$omp&  k, weights_at, t2, largest, nans, l, t3, panel_at_2, rows_memory_at_2, rows_at_2) &
    !$omp&  if (BATCH*HEADS >= thread_count())
    do i = 0, BATCH - 1
      do j = 0, HEADS - 1
        match_at = thread_id()*(8*((max(TOKENS*TOKENS, 2048*thread_count() - 512) + 7)/8) + 512)
        tmp_at = thread_id()*(8*((max(TOKENS*TOKENS, 2048*thread_count() - 512) + 7)/8) + 512)
        panel_at = thread_id()*(8*((max(TOKENS, 65536_i64) + 7)/8) + 512)
        rows_memory_at = thread_id()*(8*((max(TOKENS*TOKENS, 2048*thread_count() - 512) + 7)/8) &
                                      + 512)
        rows_at = 2048*thread_id()
        call multiply_float64(queries, keys, &
                              match_or_rows_memory(match_at:match_at + TOKENS*TOKENS - 1), &
                              panel_or_weights(panel_at:panel_at + 65535), &
                              scratch(rows_memory_at:rows_memory_at + 2048*thread_count() - 513), &
                              scratch_2(rows_at:rows_at + 1535), TOKENS, TOKENS, WIDTH, &
                              BATCH*HEADS*TOKENS*WIDTH, (i*HEADS + j)*TOKENS*WIDTH, &
                              max(WIDTH, 1_i64), BATCH*HEADS*TOKENS*WIDTH, &
                              (i*HEADS + j)*TOKENS*WIDTH, 1_i64, max(WIDTH, 1_i64), TOKENS*TOKENS, &
                              0_i64, TOKENS)
        t = sqrt(real(WIDTH, dp))
        do k = 0, TOKENS - 1
          weights_at = thread_id()*(8*((max(TOKENS, 65536_i64) + 7)/8) + 512)
          t2 = minus_inf_f64
          largest = minus_inf_f64
          nans = 0.0_dp
          !$omp simd reduction(omp_fmax_f64:largest) reduction(+:nans)
          do l = 0, TOKENS - 1
            match_or_rows_memory(match_at + k*TOKENS + l) = &
                match_or_rows_memory(match_at + k*TOKENS + l)/t
            largest = larger_f64(match_or_rows_memory(match_at + k*TOKENS + l), largest)
            nans = nans + merge(match_or_rows_memory(match_at + k*TOKENS + l), 0.0_dp, &
                                isnan_f64(match_or_rows_memory(match_at + k*TOKENS + l)))
          end do
          t2 = merge(nans, max_f64(t2, largest), isnan_f64(nans))
          t3 = 0.0_dp
          !$omp simd reduction(+:t3)
          do l = 0, TOKENS - 1
            panel_or_weights(weights_at + l) = &
                tame_exp_f64(match_or_rows_memory(match_at + k*TOKENS + l) - t2)
            t3 = t3 + panel_or_weights(weights_at + l)
          end do
          !$omp simd
          do l = 0, TOKENS - 1
            scratch(tmp_at + k*TOKENS + l) = panel_or_weights(weights_at + l)/t3
          end do
        end do
        panel_at_2 = thread_id()*(8*((max(TOKENS, 65536_i64) + 7)/8) + 512)
        rows_memory_at_2 = thread_id()* &
            (8*((max(TOKENS*TOKENS, 2048*thread_count() - 512) + 7)/8) + 512)
        rows_at_2 = 2048*thread_id()
        call multiply_float64(scratch(tmp_at:tmp_at + TOKENS*TOKENS - 1), values, out, &
                              panel_or_weights(panel_at_2:panel_at_2 + 65535), &
                              match_or_rows_memory(rows_memory_at_2:rows_memory_at_2 &
            + 2048*thread_count() - 513), scratch_2(rows_at_2:rows_at_2 + 1535), TOKENS, WIDTH, &
                              TOKENS, TOKENS*TOKENS, 0_i64, TOKENS, BATCH*HEADS*TOKENS*WIDTH, &
                              (i*HEADS + j)*TOKENS*WIDTH, max(WIDTH, 1_i64), 1_i64, &
                              BATCH*HEADS*TOKENS*WIDTH, (i*HEADS + j)*TOKENS*WIDTH, &
                              max(WIDTH, 1_i64))
      end do
    end do
  end subroutine attention

  integer(i64) function attention_fp64_workspace_size(BATCH, HEADS, TOKENS, WIDTH) result(bytes) &
      bind(C)
    integer(i64), value :: BATCH, HEADS, TOKENS, WIDTH

    bytes = pad_to_64(8*(merge(thread_count(), 1_i64, BATCH*HEADS >= thread_count())* &
                         (8*shifta(max(TOKENS*TOKENS, 2048*thread_count() - 512) + 7, 3) + 512) &
                         - 512))
    bytes = bytes &
        + pad_to_64(8*(merge(thread_count(), 1_i64, BATCH*HEADS >= thread_count())* &
                       (8*shifta(max(TOKENS, 65536_i64) + 7, 3) + 512) - 512))
    bytes = bytes &
        + pad_to_64(8*(merge(thread_count(), 1_i64, BATCH*HEADS >= thread_count())* &
                       (8*shifta(max(TOKENS*TOKENS, 2048*thread_count() - 512) + 7, 3) + 512) &
                       - 512))
    bytes = bytes + pad_to_64(8*(2048*merge(thread_count(), 1_i64, BATCH*HEADS >= thread_count()) &
                                 - 512))
  end function attention_fp64_workspace_size

  integer(i32) function attention_fp64_try(keys, out, queries, values, BATCH, HEADS, TOKENS, &
                                           WIDTH, workspace, workspace_size) result(status) bind(C)
    integer(i64), value :: BATCH, HEADS, TOKENS, WIDTH, workspace_size
    real(dp), intent(in) :: keys(0:WIDTH - 1, 0:TOKENS - 1, 0:HEADS - 1, 0:BATCH - 1)
    real(dp), intent(in) :: queries(0:WIDTH - 1, 0:TOKENS - 1, 0:HEADS - 1, 0:BATCH - 1)
    real(dp), intent(in) :: values(0:WIDTH - 1, 0:TOKENS - 1, 0:HEADS - 1, 0:BATCH - 1)
    real(dp), intent(inout) :: out(0:WIDTH - 1, 0:TOKENS - 1, 0:HEADS - 1, 0:BATCH - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)
    integer(i8), allocatable, target :: owned(:)
    integer(i8), pointer, contiguous :: memory(:)
    integer(i64) :: needed, cursor
    real(dp), pointer, contiguous :: match_or_rows_memory(:), panel_or_weights(:), scratch(:)
    real(dp), pointer, contiguous :: scratch_2(:)

    status = 0
    needed = attention_fp64_workspace_size(BATCH, HEADS, TOKENS, WIDTH)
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
    call c_f_pointer(c_loc(memory(cursor)), match_or_rows_memory, &
                     [merge(thread_count(), 1_i64, BATCH*HEADS >= thread_count())* &
                      (8*shifta(max(TOKENS*TOKENS, 2048*thread_count() - 512) + 7, 3) + 512) - 512])
    cursor = cursor &
        + pad_to_64(8*(merge(thread_count(), 1_i64, BATCH*HEADS >= thread_count())* &
                       (8*shifta(max(TOKENS*TOKENS, 2048*thread_count() - 512) + 7, 3) + 512) &
                       - 512))
    call c_f_pointer(c_loc(memory(cursor)), panel_or_weights, &
                     [merge(thread_count(), 1_i64, BATCH*HEADS >= thread_count())* &
                      (8*shifta(max(TOKENS, 65536_i64) + 7, 3) + 512) - 512])
    cursor = cursor &
        + pad_to_64(8*(merge(thread_count(), 1_i64, BATCH*HEADS >= thread_count())* &
                       (8*shifta(max(TOKENS, 65536_i64) + 7, 3) + 512) - 512))
    call c_f_pointer(c_loc(memory(cursor)), scratch, &
                     [merge(thread_count(), 1_i64, BATCH*HEADS >= thread_count())* &
                      (8*shifta(max(TOKENS*TOKENS, 2048*thread_count() - 512) + 7, 3) + 512) - 512])
    cursor = cursor &
        + pad_to_64(8*(merge(thread_count(), 1_i64, BATCH*HEADS >= thread_count())* &
                       (8*shifta(max(TOKENS*TOKENS, 2048*thread_count() - 512) + 7, 3) + 512) &
                       - 512))
    call c_f_pointer(c_loc(memory(cursor)), scratch_2, &
                     [2048*merge(thread_count(), 1_i64, BATCH*HEADS >= thread_count()) - 512])
    call attention(keys, out, queries, values, match_or_rows_memory, panel_or_weights, scratch, &
                   scratch_2, BATCH, HEADS, TOKENS, WIDTH, status)
  end function attention_fp64_try

  subroutine attention_fp64(keys, out, queries, values, BATCH, HEADS, TOKENS, WIDTH, workspace, &
                            workspace_size) bind(C)
    integer(i64), value :: BATCH, HEADS, TOKENS, WIDTH, workspace_size
    real(dp), intent(in) :: keys(0:WIDTH - 1, 0:TOKENS - 1, 0:HEADS - 1, 0:BATCH - 1)
    real(dp), intent(in) :: queries(0:WIDTH - 1, 0:TOKENS - 1, 0:HEADS - 1, 0:BATCH - 1)
    real(dp), intent(in) :: values(0:WIDTH - 1, 0:TOKENS - 1, 0:HEADS - 1, 0:BATCH - 1)
    real(dp), intent(inout) :: out(0:WIDTH - 1, 0:TOKENS - 1, 0:HEADS - 1, 0:BATCH - 1)
    integer(i8), intent(inout), target, optional :: workspace(*)

    select case (attention_fp64_try(keys, out, queries, values, BATCH, HEADS, TOKENS, WIDTH, &
                                    workspace, workspace_size))
    case (1)
      error stop "attention_numpy.py:4: out of memory"
    case (2)
      error stop "attention_numpy.py:6: OverflowError: a dimension of this product" &
          // " is too large for BLAS's 32-bit integers; turn BLAS off"
    case (3)
      error stop "attention_numpy.py:7: ValueError: the maximum of an empty axis " // "has no value"
    end select
  end subroutine attention_fp64

end module attention_fp64_module
