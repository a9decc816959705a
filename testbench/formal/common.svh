// A harness is built twice: to prove its claims, and to find a trace that reaches its cover.
// The second build asserts that there is no such trace, and has to fail.
// A lemma is a claim without a name, for use in a loop.
`ifdef COVERING
`define CLAIM(name, condition) wire name = condition;
`define LEMMA(condition) if (0) begin end
`define COVER(condition) always @* reached: assert (!(condition));
`else
`define CLAIM(name, condition) always @* name: assert (condition);
`define LEMMA(condition) always @* assert (condition);
`define COVER(condition) wire reached = condition;
`endif

`define GIVEN(condition) always @* assume (condition);

// A signal inside the design, which prove.py connects. A path that names nothing is an error.
`define PROBE(name, bits, path) (* keep *) wire [bits-1:0] name;

// The sweep after a reset at power-up. The core's lasts 64 clocks; this one any number from 8.
`define SWEEP \
    (* anyseq *) wire sweep_goes_on; \
    reg [2:0] swept = 0; \
    reg sweeping = 1; \
    always @(posedge clock) begin \
        swept <= swept + sweeping; \
        if (&swept && !sweep_goes_on) sweeping <= 0; \
    end
