// The ECP5's block RAM and multiplier in the modes that Yosys maps to, since its library has no
// model of them. gates.rs defines the macros, each a list of a bus's pins from the highest down.

// A read of a word that the other port is writing gives the old word.
module DP16KD #(
    parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, WRITEMODE_A = "NORMAL", WRITEMODE_B = "NORMAL",
    REGMODE_A = "NOREG", REGMODE_B = "NOREG", RESETMODE = "SYNC", ASYNC_RESET_RELEASE = "SYNC",
    CSDECODE_A = "0b000", CSDECODE_B = "0b000", CLKAMUX = "CLKA", CLKBMUX = "CLKB", GSR = "AUTO",
    parameter [319:0] `INITVAL_DEFAULTS
) (
    input CLKA, CEA, OCEA, WEA, RSTA, `CSA, `ADA, `DIA,
    input CLKB, CEB, OCEB, WEB, RSTB, `CSB, `ADB, `DIB,
    output `DOA, `DOB
);
    reg [8:0] bytes [0:2047];
    reg [35:0] read_a = 0, read_b = 0;
    assign {`DOB, `DOA} = DATA_WIDTH_B == 36 ? read_b : {read_b[17:0], read_a[17:0]};

    // Each pair of bytes takes 20 bits of the parameters.
    reg [20479:0] contents;
    integer pair;
    initial begin
        contents = {`INITVAL};
        for (pair = 0; pair < 1024; pair = pair + 1) {bytes[2 * pair + 1], bytes[2 * pair]} = contents[20 * pair +: 18];
    end

    function [10:0] first_byte(input [13:0] address, input integer width);
        first_byte = address[13:3] & ~(width == 36 ? 3 : width == 18 ? 1 : 0);
    endfunction

    function [2:0] first_bit(input [13:0] address, input integer width);
        first_bit = width < 9 ? address[2:0] & ~(width - 1) : 0;
    endfunction

    function [35:0] read(input [13:0] address, input integer width);
        reg [10:0] first;
        begin
            first = first_byte(address, width);
            read = {bytes[first | 3], bytes[first | 2], bytes[first | 1], bytes[first]} >> first_bit(address, width);
        end
    endfunction

    // In the two widest modes, the low bits of the address enable the bytes.
    task write(input [13:0] address, input integer width, input [35:0] data);
        integer part;
        if (width < 9)
            for (part = 0; part < width; part = part + 1)
                bytes[address[13:3]][first_bit(address, width) + part] <= data[part];
        else
            for (part = 0; part < width / 9; part = part + 1)
                if (width == 9 || address[part]) bytes[first_byte(address, width) + part] <= data[9 * part +: 9];
    endtask

    always @(posedge CLKA) begin
        if (CEA && WEA && !RSTA) write({`ADA}, DATA_WIDTH_A, {`DIB, `DIA});
        if (RSTA) read_a <= 0;
        else if (CEA && (!WEA || WRITEMODE_A == "READBEFOREWRITE")) read_a <= read({`ADA}, DATA_WIDTH_A);
    end

    always @(posedge CLKB) begin
        if (CEB && WEB && !RSTB) write({`ADB}, DATA_WIDTH_B, {`DIB});
        if (RSTB) read_b <= 0;
        else if (CEB && (!WEB || WRITEMODE_B == "READBEFOREWRITE")) read_b <= read({`ADB}, DATA_WIDTH_B);
    end
endmodule

module MULT18X18D (input `A, `B, `C, SIGNEDA, SIGNEDB, SOURCEA, SOURCEB, output `P);
    assign {`P} = {{18{SIGNEDA & A17}}, `A} * {{18{SIGNEDB & B17}}, `B};
endmodule
