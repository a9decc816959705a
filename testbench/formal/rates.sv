// A pass that finds both rates between the least and the line rate, or that initialises its
// context, leaves them there. Every other input of the DCQCN block is free on every clock.
module rates (input clock, visit_fresh, input [28:0] rate, target);
    localparam VISIT = 3, LATENCY = 10, CUT = 2;

    (* anyconst *) wire [28:0] line, least, first_cut;
    wire [28:0] new_rate, new_target;
    wire [2:0] cause;

    rnic_cc_events_dcqcn dut (
        .clock, .pass_in_update_fresh(visit_fresh), .pass_out_cause(cause),
        .parameters_line_rate_kbps(line), .parameters_min_rate_kbps(least),
        .parameters_first_cut_rate_kbps(first_cut),
        .pass_in_old_rates_rate_kbps(rate), .pass_in_old_rates_target_kbps(target),
        .pass_out_new_rates_rate_kbps(new_rate), .pass_out_new_rates_target_kbps(new_target)
    );

    // Bit i is about the pass that began i clocks ago.
    reg [LATENCY:1] began = 0, sound = 0;
    always @(posedge clock) begin
        began <= {began, 1'b1};
        sound <= {sound, least <= rate && rate <= line && least <= target && target <= line};
        if (began[VISIT] && visit_fresh) sound[VISIT+1] <= 1;
    end

    `GIVEN(least <= line && first_cut <= line)

    `CLAIM(rate_is_in_range, !sound[LATENCY] || (least <= new_rate && new_rate <= line))
    `CLAIM(target_is_in_range, !sound[LATENCY] || (least <= new_target && new_target <= line))
    `COVER(sound[LATENCY] && cause == CUT && new_rate == least && least < new_target)
endmodule
