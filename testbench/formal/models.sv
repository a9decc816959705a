// What `Fifo` does, without its pointers: entries leave in order, and each shows from the third
// clock after its push. fifo.sv proves this of the real block. A solver need not then learn each
// fact once for every position of the pointers.
module queue_model #(parameter WIDTH = 1, DEPTH = 2) (
    input clock, clear, push, pop,
    input [WIDTH-1:0] tail,
    output not_empty,
    output [WIDTH-1:0] head,
    output reg [DEPTH*WIDTH-1:0] entries = 0,
    // One bit for each entry, from the oldest.
    output reg [DEPTH-1:0] held = 0
);
    (* anyseq *) wire [WIDTH-1:0] garbage;
    reg [1:0] unripe = 0;

    assign not_empty = |(held >> (unripe[0] + {1'b0, unripe[1]}));
    assign head = not_empty ? entries[WIDTH-1:0] : garbage;

    wire pops = pop && not_empty;
    wire [DEPTH-1:0] stay = held >> pops;
    wire [DEPTH-1:0] place = push ? {stay, 1'b1} & ~stay : 0;
    wire [DEPTH*WIDTH-1:0] moved = pops ? entries >> WIDTH : entries;

    always @(posedge clock) begin
        held <= clear ? 0 : stay | place;
        unripe <= clear ? 0 : {unripe[0], push};
        for (int i = 0; i < DEPTH; i++)
            entries[i*WIDTH +: WIDTH] <= clear ? 0 : place[i] ? tail : moved[i*WIDTH +: WIDTH];
    end

    `CLAIM(has_room, clear || !push || !held[DEPTH-1])
endmodule

// What `ForwardedRam` does with two rows, without its forwarding. forwarding.sv proves this of the
// real block.
module row_model #(parameter WIDTH = 1) (
    input clock, valid, row,
    input [WIDTH-1:0] changed,
    output [WIDTH-1:0] current
);
    reg [3:1] valids = 0, rows = 0;
    reg [WIDTH-1:0] word_0, word_1;

    assign current = rows[3] ? word_1 : word_0;

    always @(posedge clock) begin
        valids <= {valids, valid};
        rows <= {rows, row};
        if (valids[3] && !rows[3]) word_0 <= changed;
        if (valids[3] && rows[3]) word_1 <= changed;
    end
endmodule

// What `SmallFifo` does, without its pointers. small_fifo.sv proves this of the real block.
module small_queue_model #(parameter WIDTH = 1, DEPTH = 2) (
    input clock, clear, push, pop,
    input [WIDTH-1:0] tail,
    output not_empty,
    output [WIDTH-1:0] head,
    output reg [DEPTH*WIDTH-1:0] entries = 0,
    output reg [DEPTH-1:0] held = 0
);
    (* anyseq *) wire [WIDTH-1:0] garbage;
    assign not_empty = held[0];
    assign head = not_empty ? entries[WIDTH-1:0] : garbage;

    wire pops = pop && not_empty;
    wire [DEPTH-1:0] stay = held >> pops;
    wire [DEPTH-1:0] place = push ? {stay, 1'b1} & ~stay : 0;
    wire [DEPTH*WIDTH-1:0] moved = pops ? entries >> WIDTH : entries;

    always @(posedge clock) begin
        held <= clear ? 0 : stay | place;
        for (int i = 0; i < DEPTH; i++)
            entries[i*WIDTH +: WIDTH] <= clear ? 0 : place[i] ? tail : moved[i*WIDTH +: WIDTH];
    end

    `CLAIM(has_room, clear || !push || !held[DEPTH-1])
endmodule
