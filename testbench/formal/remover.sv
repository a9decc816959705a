// The received stream loses its CNPs and nothing else, and no beat is changed, repeated or out of order.
// Each beat carries whether its frame is a CNP, and its number among the beats that should pass.
module remover (input clock, tvalid, tlast, next_is_cnp);
    `SWEEP
    reg is_cnp = 0;
    reg [1:0] place = 0;
    reg [2:0] sent = 0, seen = 0, decides = 0, decisions = 0, idle = 0;
    wire arrives = tvalid && !sweeping;
    wire out_valid, out_last;
    wire [63:0] out_data;

    rnic_cc_receiver_removers_0 dut (
        .clock, .clear(sweeping), .decides(decides[2]), .is_cnp(decisions[2]),
        .arriving_control_tvalid(arrives), .arriving_control_tlast(tlast), .arriving_data({59'd0, tlast, is_cnp, sent}),
        .leaving_control_tvalid(out_valid), .leaving_control_tlast(out_last), .leaving_data(out_data)
    );

    wire leaves = out_valid && !sweeping;
    always @(posedge clock) begin
        decides <= {decides, arrives && (place == 1 || (place == 0 && tlast))};
        decisions <= {decisions, is_cnp};
        if (arrives) {place, sent} <= {tlast ? 2'd0 : place + !place[1], sent + !is_cnp};
        if (arrives && tlast) is_cnp <= next_is_cnp;
        if (leaves) seen <= seen + 1;
        idle <= arrives || place == 1 ? 0 : idle + !(&idle);
    end

    `CLAIM(passes_the_rest_in_order, !leaves || (out_data[4:0] == {out_last, 1'b0, seen}))
    `CLAIM(keeps_nothing, idle < 6 || seen == sent)
    `COVER(leaves && seen == 3 && is_cnp)
endmodule
