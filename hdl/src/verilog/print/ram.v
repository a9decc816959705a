// @PURPOSE@
// A word may hold anything until it is written.
module @NAME@ #(
    parameter WIDTH = 1,
    parameter ADDRESS_BITS = 1
) (
    input  wire clock,
    input  wire write_enable,
    input  wire [ADDRESS_BITS-1:0] write_address,
    input  wire [WIDTH-1:0] write_data,
@CLOCKED@    input  wire read_enable,
    input  wire [ADDRESS_BITS-1:0] read_address,
    output wire [WIDTH-1:0] read_data
);
    (* @ATTRIBUTES@ *)
    reg [WIDTH-1:0] mem [0:(1 << ADDRESS_BITS) - 1];
@CLOCKED@    reg [WIDTH-1:0] mem_word;

    always @(posedge clock) begin
        if (write_enable) mem[write_address] <= write_data;
@CLOCKED@        if (read_enable) mem_word <= mem[read_address];
    end

@CLOCKED@    assign read_data = mem_word;
@UNCLOCKED@    assign read_data = mem[read_address];

    `ifndef SYNTHESIS
    `ifndef NO_INITIAL_VALUES
    // synthesis translate_off
    // Keeps X out of waveforms. Two loops, since tools limit the steps of each.
    localparam LOW_BITS = ADDRESS_BITS / 2;
    integer high, low;
    initial begin
@CLOCKED@        mem_word = {WIDTH{1'b0}};
        for (high = 0; high < (1 << (ADDRESS_BITS - LOW_BITS)); high = high + 1)
            for (low = 0; low < (1 << LOW_BITS); low = low + 1)
                mem[(high << LOW_BITS) + low] = {WIDTH{1'b0}};
    end
    // synthesis translate_on
    `endif
    `endif
endmodule
