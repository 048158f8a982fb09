! A comment names each line that a test looks for.
module kernels
  implicit none
contains
  subroutine in_loop(steps, total)
    integer, intent(in) :: steps
    real(8), intent(inout) :: total
    integer :: i
    do i = 1, steps
      total = total + sqrt(total + i)
    end do
  end subroutine

  subroutine sweep(total)
    real(8), intent(inout) :: total
    real(8) :: parts(2)
    integer :: i
    parts = 1
    !$omp parallel do num_threads(2) ! sweep
    do i = 1, 2
      call in_loop(merge(12000000, 4000000, i == 1), parts(i))
    end do
    total = sum(parts)
  end subroutine
end module

program loop
  use kernels
  use omp_lib
  implicit none
  real(8) :: total
  integer(omp_lock_kind) :: lock
  call sweep(total)
  call omp_init_lock(lock)
  !$omp parallel num_threads(2)
  !$omp critical ! critical
  call in_loop(8000000, total)
  !$omp end critical
  !$omp barrier
  call omp_set_lock(lock) ! lock
  call in_loop(8000000, total)
  call omp_unset_lock(lock)
  !$omp end parallel
  if (total < 0) stop 1
end program
