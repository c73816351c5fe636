--  Records whose layout only Ada has. It waits for a line of input.
with Ada.Text_IO; use Ada.Text_IO;

procedure Records is
   type Biased is range 100 .. 107;
   for Biased'Size use 3;
   type Packed is record
      Number : Biased;
      Flag : Boolean;
   end record;
   pragma Pack (Packed);

   type Kind is (Circle, Box);
   type Shape (Of_Kind : Kind := Circle) is record
      case Of_Kind is
         when Circle => Radius : Integer;
         when others => Width : Integer;
      end case;
   end record;

   Small : Packed := (105, True);
   Round : Shape := (Circle, 7);
   Square : Shape := (Box, 2);
begin
   Put_Line ("ready");
   Flush;
   Skip_Line;
end Records;
