! Line 4 runs ten times. Optimised, its instructions are mixed with those of other lines.
subroutine show(a, n)
  integer :: a(:), n
  print *, a, n
  a = a + sum(a)
end subroutine

program counted
  interface
    subroutine show(a, n)
      integer :: a(:), n
    end subroutine
  end interface
  integer :: a(3) = [1, 2, 3], i
  do i = 1, 10
    call show(a, i)
  end do
end
