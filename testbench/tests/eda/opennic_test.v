// Resets the OpenNIC wrapper for one clock, reads and writes its registers, and passes a frame each way.
module bench;
    reg axil_aclk = 0, cmac_clk = 0, rstn = 0, writes = 0, reads = 0, sends = 0, receives = 0;
    reg [31:0] address = 0, data = 0;
    wire done, awready, arready, bvalid, rvalid, tx_ready, sent, received;
    wire [1:0] bresp, rresp;
    wire [31:0] rdata;
    wire [511:0] sent_data, received_data;
    always #40 axil_aclk = !axil_aclk;
    always #15 cmac_clk = !cmac_clk;

    rnic_cc_opennic dut (
        .axil_aclk(axil_aclk), .cmac_clk(cmac_clk), .mod_rstn(rstn), .mod_rst_done(done),
        .s_axil_awaddr(address), .s_axil_awvalid(writes), .s_axil_awready(awready), .s_axil_wdata(data),
        .s_axil_wvalid(writes), .s_axil_bvalid(bvalid), .s_axil_bresp(bresp), .s_axil_bready(1'b1),
        .s_axil_araddr(address), .s_axil_arvalid(reads), .s_axil_arready(arready),
        .s_axil_rvalid(rvalid), .s_axil_rdata(rdata), .s_axil_rresp(rresp), .s_axil_rready(1'b1),
        .s_axis_adap_tx_322mhz_tvalid(sends), .s_axis_adap_tx_322mhz_tdata(512'hBEEF), .s_axis_adap_tx_322mhz_tkeep(~64'd0),
        .s_axis_adap_tx_322mhz_tlast(1'b1), .s_axis_adap_tx_322mhz_tuser_err(1'b0), .s_axis_adap_tx_322mhz_tready(tx_ready),
        .m_axis_cmac_tx_tvalid(sent), .m_axis_cmac_tx_tdata(sent_data), .m_axis_cmac_tx_tready(1'b1),
        .s_axis_cmac_rx_tvalid(receives), .s_axis_cmac_rx_tdata(512'hCAFE), .s_axis_cmac_rx_tkeep(~64'd0),
        .s_axis_cmac_rx_tlast(1'b1), .s_axis_cmac_rx_tuser_err(1'b0),
        .m_axis_adap_rx_322mhz_tvalid(received), .m_axis_adap_rx_322mhz_tdata(received_data)
    );

    always @(posedge axil_aclk) begin
        if (awready || arready) {writes, reads} <= 0;
        if (bvalid) $display("wrote %0d", bresp);
        if (rvalid) $display("read %h %0d", rdata, rresp);
    end
    always @(posedge cmac_clk) begin
        if (sent) $display("sent %0h", sent_data);
        if (received) $display("received %0h", received_data);
    end

    task access(input is_write, input [31:0] at, input [31:0] value);
        begin
            @(posedge axil_aclk) {writes, reads, address, data} <= {is_write, !is_write, at, value};
            @(posedge bvalid or posedge rvalid) @(posedge axil_aclk);
        end
    endtask

    initial #200000 $finish;
    initial begin
        @(posedge axil_aclk) rstn <= 1;
        access(0, 'h000, 0);
        access(1, 'h10C, 5);
        access(0, 'h10C, 0);
        access(1, 'h10C, 256);
        @(posedge cmac_clk) {sends, receives} <= {tx_ready, 1'b1};
        @(posedge cmac_clk) {sends, receives} <= 0;
        #1000 $finish;
    end
endmodule
