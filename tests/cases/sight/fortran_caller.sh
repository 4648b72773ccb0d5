#!/bin/bash
# about: The caller of a Fortran WRITE is the program's statement, not a frame of the language's runtime.
# needs: gfortran
. "${0%/*}/stacks.bash"
cat >app.f90 <<'END'
subroutine dump_field(field)
  real(8) :: field(120000)
  open(10, file='field.dat', form='unformatted', access='stream')
  write(10) field
  close(10)
end subroutine
program solver
  real(8), save :: field(120000) = 1
  call dump_field(field)
end program
END
for linking in -shared-libgcc -static-libgfortran; do
    gfortran -O0 -g "$linking" app.f90 -o app || fail "it does not build"
    LIBTRACE_MIN_WAIT_TIME=0 trace ./app
    expect "$("$libtrace" export --format chrome t.pftrace | jq -r '.traceEvents[] |
        select(.name == "write" and (.args.path | endswith("field.dat"))) | .args.caller')" \
        'dump_field (app.f90:4)'
done
