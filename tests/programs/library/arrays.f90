! Arrays, strings and module variables. Each line of output is an expression and what it holds.
module state
  implicit none
  type point
    integer :: x
    real :: y
    integer, allocatable :: marks(:)
  end type
  type shape
    integer :: id
  end type
  type, extends(shape) :: circle
    integer :: radius
  end type
  type record
    integer, allocatable :: number
    character(len=:), allocatable :: label, unset
    class(shape), allocatable :: figure
  end type
  type(record) :: records(2)
  class(shape), allocatable :: figures(:), plain, no_figure
  class(*), allocatable :: anything
  integer :: Counter = 7
  integer :: grid(2:3, -1:1) = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  integer, allocatable :: heap(:, :), absent(:), empty(:), from_zero(:)
  integer, pointer :: backwards(:), column(:), nowhere(:) => null()
  character(len=:), allocatable :: title
  character(len=3) :: words(2) = ['one', 'two']
  type(point), target :: points(3)
  logical :: ready = .true.
  integer, parameter :: primes(3) = [2, 3, 5]
contains
  subroutine hold(section, explicit, n, name, assumed)
    integer, intent(in) :: section(0:, :), n, explicit(n, 2), assumed(n, *)
    character(len=*), intent(in) :: name
    character(len=*), parameter :: numbers = '(a, a, *(i0, :, " "))'
    character, parameter :: tab = achar(9)
    integer :: status, c1, c2
    integer :: automatic(n)
    common /shared/ c1, c2
    automatic = 5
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
    print numbers, 'assumed(2, 3)', tab, assumed(2, 3)
    print numbers, 'records(2)%number + 1', tab, records(2)%number + 1
    print numbers, 'records(2)%figure%id', tab, records(2)%figure%id
    print numbers, 'figures(2)%id', tab, figures(2)%id
    print numbers, 'size(figures)', tab, size(figures)
    print '(3a)', 'records(2)%label', tab, records(2)%label
    print '(3a)', 'title', tab, title
    print '(3a)', 'words(2)', tab, words(2)
    print '(3a)', 'name', tab, name
    print '(a)', 'ready'
    flush (6)
    read (*, *, iostat=status)
    print *, section, explicit, name, c1, assumed(1, 1), automatic
  end subroutine
end module

program arrays
  use state
  implicit none
  integer, target :: whole(4, 5)
  integer :: i
  whole = reshape([(i, i = 1, 20)], [4, 5])
  allocate (heap(-1:1, 5:6), empty(0), from_zero(0:-1))
  heap = reshape([(10 * i, i = 1, 6)], [3, 2])
  backwards => whole(2, 5:1:-2)
  points%x = [7, 8, 9]
  points(3)%marks = [4, 5]
  column => points%x
  title = 'deferred'
  records(2)%number = 5
  records(2)%label = 'second'
  allocate (records(2)%figure, source=circle(1, 2))
  allocate (figures, source=[circle(3, 4), circle(5, 6)])
  allocate (plain, source=shape(7))
  allocate (anything, source=8)
  call hold(whole(1:4:2, 2:4), whole, 3, 'assumed', whole)
end program
