#!/bin/bash
# about: A Fortran procedure has one name, whether it was inlined, called or split for OpenMP. So has the
# main program.
# needs: gfortran
. "${0%/*}/stacks.bash"
cat >app.f90 <<'END'
module mesh
  real(8), pointer :: cells(:), edges(:)
  private :: refine
contains
  subroutine refine(n)
    integer, intent(in) :: n
    allocate(cells(n))
  end subroutine
  subroutine adapt(n)
    integer, intent(in) :: n
    call refine(n)
    cells = 1
    !$omp parallel num_threads(1)
    allocate(edges(n + 1000))
    !$omp end parallel
  end subroutine
end module
program solver
  use mesh
  call adapt(12000 + command_argument_count())
end program
END
for level in -O0 -O2; do
    gfortran "$level" -g -fopenmp app.f90 -o app || fail "it does not build"
    trace ./app
    expect "$(stack_of 96000)" '*;main;solver;mesh::adapt;mesh::refine'
    expect "$(stack_of 104000)" '*;main;solver;mesh::adapt;GOMP_parallel;mesh::adapt'
done
gfortran -O0 app.f90 -o app || fail "it does not build"
trace ./app
expect "$(stack_of 96000)" '*;mesh::adapt;mesh::refine'
