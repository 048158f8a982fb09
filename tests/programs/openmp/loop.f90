! A comment names each line that a test looks for. The waiter must spin: OMP_WAIT_POLICY=active.
module kernels
  implicit none
contains
  ! Lasts until the process has used that much more CPU time, the waiter's included.
  subroutine spin(seconds)
    real, intent(in) :: seconds
    real :: start, now
    integer, volatile :: count
    integer :: i
    call cpu_time(start)
    now = start
    do while (now < start + seconds)
      do i = 1, 200000
        count = i
      end do
      call cpu_time(now)
    end do
  end subroutine

  subroutine in_loop(index)
    integer, intent(in) :: index
    integer, volatile :: done
    call spin(merge(0.3, 0.05, index == 1))
    done = index
  end subroutine

  subroutine sweep()
    integer :: i
    !$omp parallel do num_threads(2) ! sweep
    do i = 1, 2
      call in_loop(i)
    end do
  end subroutine
end module

program loop
  use kernels
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: lock
  call sweep()
  call omp_init_lock(lock)
  !$omp parallel num_threads(2)
  !$omp critical ! critical
  call spin(0.2)
  !$omp end critical
  !$omp barrier
  call omp_set_lock(lock) ! lock
  call spin(0.2)
  call omp_unset_lock(lock)
  !$omp end parallel
  call omp_destroy_lock(lock)
end program
