! Arrays, strings and module variables. Each line of output is an expression and what it holds.
module state
  implicit none
  type point
    integer :: x
    real :: y
    integer, allocatable :: marks(:)
  end type
  integer :: Counter = 7
  integer :: grid(2:3, -1:1) = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  integer, allocatable :: heap(:, :), absent(:), empty(:)
  integer, pointer :: backwards(:), column(:), nowhere(:) => null()
  character(len=:), allocatable :: title
  character(len=3) :: words(2) = ['one', 'two']
  type(point), target :: points(3)
  logical :: ready = .true.
  integer, parameter :: primes(3) = [2, 3, 5]
contains
  subroutine hold(section, explicit, n, name)
    integer, intent(in) :: section(0:, :), n, explicit(n, 2)
    character(len=*), intent(in) :: name
    character(len=*), parameter :: numbers = '(a, a, *(i0, :, " "))'
    character, parameter :: tab = achar(9)
    integer :: status, c1, c2
    common /shared/ c1, c2
    c1 = 11
    c2 = 12
    print numbers, 'c2', tab, c2
    print numbers, 'counter + 010', tab, counter + 010
    print numbers, 'counter', tab, counter
    print numbers, 'state::COUNTER', tab, counter
    print numbers, 'grid', tab, grid
    print numbers, 'grid(3, -1)', tab, grid(3, -1)
    print numbers, 'heap', tab, heap
    print numbers, 'heap(0, 6)', tab, heap(0, 6)
    print numbers, 'backwards', tab, backwards
    print numbers, 'backwards(2)', tab, backwards(2)
    print numbers, 'column', tab, column
    print numbers, 'points(2)%x', tab, points(2)%x
    print numbers, 'points(3)%marks', tab, points(3)%marks
    print numbers, 'points(3)%marks(2) + 1', tab, points(3)%marks(2) + 1
    print numbers, 'size(heap)', tab, size(heap)
    print numbers, 'section', tab, section
    print numbers, 'section(1, 2)', tab, section(1, 2)
    print numbers, 'explicit', tab, explicit
    print '(3a)', 'title', tab, title
    print '(3a)', 'words(2)', tab, words(2)
    print '(3a)', 'name', tab, name
    print '(a)', 'ready'
    flush (6)
    read (*, *, iostat=status)
    print *, section, explicit, name, c1
  end subroutine
end module

program arrays
  use state
  implicit none
  integer, target :: whole(4, 5)
  integer :: i
  whole = reshape([(i, i = 1, 20)], [4, 5])
  allocate (heap(-1:1, 5:6), empty(0))
  heap = reshape([(10 * i, i = 1, 6)], [3, 2])
  backwards => whole(2, 5:1:-2)
  points%x = [7, 8, 9]
  points(3)%marks = [4, 5]
  column => points%x
  title = 'deferred'
  call hold(whole(1:4:2, 2:4), whole, 3, 'assumed')
end program
