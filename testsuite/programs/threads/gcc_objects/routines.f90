program routines
    use omp_lib
    implicit none
    integer(omp_lock_kind) :: lock
    integer(omp_nest_lock_kind) :: nest
    integer(omp_sched_kind) :: schedule
    integer(8) :: chunk
    integer :: total, i
    real :: values(1000)
    character(8) :: text

    call omp_set_num_threads(3_8)
    call omp_set_schedule(omp_sched_guided, 5)
    call omp_get_schedule(schedule, chunk)
    if (omp_get_max_threads() /= 3 .or. schedule /= omp_sched_guided .or. chunk /= 5) error stop 1
    if (omp_capture_affinity(text, '%N:%L') /= 3 .or. text /= '1:0') error stop 2

    call omp_init_lock(lock)
    call omp_init_nest_lock(nest)
    total = 0
    !$omp parallel
    !$omp do schedule(runtime)
    do i = 1, 1000
        call omp_set_lock(lock)
        total = total + omp_get_team_size(1)
        call omp_unset_lock(lock)
    end do
    !$omp workshare
    values = 2
    !$omp end workshare
    call omp_set_nest_lock(nest)
    if (omp_test_nest_lock(nest) /= 2 .or. .not. omp_in_parallel()) error stop 3
    call omp_unset_nest_lock(nest)
    call omp_unset_nest_lock(nest)
    !$omp end parallel
    call omp_destroy_nest_lock(nest)
    if (total /= 3000 .or. sum(values) /= 2000) error stop 4
end program
