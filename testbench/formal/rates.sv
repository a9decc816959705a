// A pass that finds both rates between the least and the line rate, or that initialises its
// context, leaves them there. Every other input of the DCQCN block is free on every clock.
module rates (input clock, update_fresh, input [30:0] rate, target);
    localparam UPDATE = 3, LATENCY = 10, CUT = 2;

    (* anyconst *) wire [30:0] line, least, first_cut, most;
    wire [30:0] new_rate, new_target;
    wire [2:0] cause;
    reg started = 0;

    rnic_cc_events_dcqcn dut (
        .clock, .clear(!started), .pass_in_update_fresh(update_fresh), .pass_out_cause(cause),
        .parameters_line_rate_kbps(line), .parameters_min_rate_kbps(least),
        .parameters_first_cut_rate_kbps(first_cut), .parameters_max_rate_kbps(most),
        .pass_in_old_rate_kbps(rate), .pass_in_old_recovery_target_kbps(target),
        .pass_out_new_rate_kbps(new_rate), .pass_out_new_recovery_target_kbps(new_target)
    );

    // Bit i is about the pass that began i clocks ago. Its target comes with its update.
    reg [LATENCY:1] began = 0, sound = 0;
    always @(posedge clock) begin
        started <= 1;
        began <= {began, started};
        sound <= {sound, started && least <= rate && rate <= line};
        if (target < least || target > line) sound[UPDATE+1] <= 0;
        if (began[UPDATE] && update_fresh) sound[UPDATE+1] <= 1;
    end

    `GIVEN(least <= line && first_cut <= line && (most == 0 || least <= most))

    `CLAIM(rate_is_in_range, !sound[LATENCY] || (least <= new_rate && new_rate <= line))
    `CLAIM(target_is_in_range, !sound[LATENCY] || (least <= new_target && new_target <= line))
    `COVER(sound[LATENCY] && cause == CUT && new_rate == least && least < new_target)
endmodule
