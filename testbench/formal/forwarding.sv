// `ForwardedRam` with two rows behaves as `row_model`: each access finds what the last access to
// its row left. The word is checked in its `ecn_enabled` bit, which both users have.
module forwarding (input clock, access_valid, changed, input [23:0] access_qp);
    wire current, expected;
    `RAM dut (.clock, .access_valid, .access_qp, .`NEW(changed), .`OLD(current));
    row_model model (.clock, .valid(access_valid), .row(access_qp[0]), .changed, .current(expected));

    reg [3:1] valids = 0, rows = 0;
    reg [1:0] written = 0;
    always @(posedge clock) begin
        valids <= {valids, access_valid};
        rows <= {rows, access_qp[0]};
        if (valids[3]) written[rows[3]] <= 1;
    end

    `CLAIM(finds_what_was_left, !written[rows[3]] || current == expected)
    `COVER(&written && &valids && rows == 3'b101 && current != changed)
endmodule
