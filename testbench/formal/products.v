// A map that replaces each product with any value that has the one property the rates need:
// A * B <= A * 2^18 while B < 2^18. The true product is always among the choices.
(* techmap_celltype = "$mul" *)
module bounded_product (A, B, Y);
    parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
    input [A_WIDTH-1:0] A;
    input [B_WIDTH-1:0] B;
    output [Y_WIDTH-1:0] Y;

    wire [Y_WIDTH-1:0] choice;
    \$anyseq #(.WIDTH(Y_WIDTH)) chooser (.Y(choice));
    wire [A_WIDTH+17:0] most = {A, 18'd0};
    assign Y = (B >> 18) == 0 && choice > most ? most : choice;
endmodule
