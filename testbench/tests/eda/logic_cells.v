// The ECP5's logic cells in the modes that Yosys maps to. Its own models have generate blocks,
// which take Icarus a time that grows with the square of the instances.

module LUT4 #(parameter [15:0] INIT = 0) (input A, B, C, D, output Z);
    assign Z = INIT[{D, C, B, A}];
endmodule

// Two bits of a carry chain. Each has a LUT4 that propagates, whose first quarter also generates.
module CCU2C #(parameter [15:0] INIT0 = 0, INIT1 = 0, parameter INJECT1_0 = "YES", INJECT1_1 = "YES") (
    input CIN, A0, B0, C0, D0, A1, B1, C1, D1,
    output S0, S1, COUT
);
    wire propagate0 = INIT0[{D0, C0, B0, A0}], propagate1 = INIT1[{D1, C1, B1, A1}];
    wire carry = propagate0 ? CIN : INJECT1_0 == "NO" && INIT0[{B0, A0}];
    assign COUT = propagate1 ? carry : INJECT1_1 == "NO" && INIT1[{B1, A1}];
    assign S0 = propagate0 ^ (INJECT1_0 == "NO" && CIN);
    assign S1 = propagate1 ^ (INJECT1_1 == "NO" && carry);
endmodule

module TRELLIS_FF #(
    parameter CEMUX = "1", CLKMUX = "CLK", LSRMUX = "LSR", GSR = "DISABLED", REGSET = "RESET", SRMODE = "LSR_OVER_CE"
) (input CLK, LSR, CE, DI, output reg Q);
    initial Q = REGSET == "SET";
    always @(posedge CLK)
        if (LSR ^ (LSRMUX == "INV")) Q <= REGSET == "SET";
        else if (CEMUX == "1" || CE ^ (CEMUX == "INV")) Q <= DI;
endmodule

module TRELLIS_DPR16X4 #(parameter WCKMUX = "WCK", WREMUX = "WRE", parameter [63:0] INITVAL = 0) (
    input WCK, WRE, input [3:0] WAD, DI, RAD, output [3:0] DO
);
    reg [63:0] words = INITVAL;
    assign DO = words[4 * RAD +: 4];
    always @(posedge WCK) if (WRE ^ (WREMUX == "INV")) words[4 * WAD +: 4] <= DI;
endmodule
