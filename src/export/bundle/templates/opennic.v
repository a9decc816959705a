// The inline core for one port of OpenNIC's 322 MHz box, with the ports of a plugin there. Export it with
// `--clock 322.266MHz`.
//
// The reset and the registers are on `axil_aclk`, and cross to `cmac_clk` here. Give the paths between the two clocks a
// maximum delay of one period of `cmac_clk`: each is a synchronised level, or data that holds until one has gone there and back.

`timescale 1ns / 1ps
`default_nettype none

module rnic_cc_opennic #(
    parameter WIDTH = /* WIDTH */
) (
    input wire [31:0] s_axil_awaddr,
    input wire s_axil_awvalid,
    output wire s_axil_awready,
    input wire [31:0] s_axil_wdata,
    input wire s_axil_wvalid,
    output wire s_axil_wready,
    output wire [1:0] s_axil_bresp,
    output reg s_axil_bvalid,
    input wire s_axil_bready,
    input wire [31:0] s_axil_araddr,
    input wire s_axil_arvalid,
    output wire s_axil_arready,
    output wire [31:0] s_axil_rdata,
    output wire [1:0] s_axil_rresp,
    output reg s_axil_rvalid,
    input wire s_axil_rready,

    input wire [WIDTH-1:0] s_axis_adap_tx_322mhz_tdata,
    input wire [WIDTH/8-1:0] s_axis_adap_tx_322mhz_tkeep,
    input wire s_axis_adap_tx_322mhz_tvalid,
    output wire s_axis_adap_tx_322mhz_tready,
    input wire s_axis_adap_tx_322mhz_tlast,
    input wire s_axis_adap_tx_322mhz_tuser_err,
    output wire [WIDTH-1:0] m_axis_adap_rx_322mhz_tdata,
    output wire [WIDTH/8-1:0] m_axis_adap_rx_322mhz_tkeep,
    output wire m_axis_adap_rx_322mhz_tvalid,
    output wire m_axis_adap_rx_322mhz_tlast,
    output wire m_axis_adap_rx_322mhz_tuser_err,
    output wire [WIDTH-1:0] m_axis_cmac_tx_tdata,
    output wire [WIDTH/8-1:0] m_axis_cmac_tx_tkeep,
    output wire m_axis_cmac_tx_tvalid,
    input wire m_axis_cmac_tx_tready,
    output wire m_axis_cmac_tx_tlast,
    output wire m_axis_cmac_tx_tuser_err,
    input wire [WIDTH-1:0] s_axis_cmac_rx_tdata,
    input wire [WIDTH/8-1:0] s_axis_cmac_rx_tkeep,
    input wire s_axis_cmac_rx_tvalid,
    input wire s_axis_cmac_rx_tlast,
    input wire s_axis_cmac_rx_tuser_err,

    input wire mod_rstn,
    output wire mod_rst_done,
    input wire axil_aclk,
    input wire cmac_clk
);
    // The reset is held until the other clock has seen it, however short it was and however late that clock starts.
    reg resetting = 1'b1;
    (* ASYNC_REG = "TRUE" *) reg [1:0] reset_there = 2'b11, reset_back = 2'b00, ready_back = 2'b00;
    wire rst = reset_there[1];
    wire init_done;
    assign mod_rst_done = ready_back[1] && !resetting && !reset_back[1];

    always @(posedge cmac_clk) reset_there <= {reset_there[0], resetting};
    always @(posedge axil_aclk) begin
        resetting <= !mod_rstn || (resetting && !reset_back[1]);
        reset_back <= {reset_back[0], rst};
        ready_back <= {ready_back[0], init_done};
    end

    // One access at a time. `asked` flips for each, and `answered` follows it.
    reg asked, answered, is_open, is_write;
    (* ASYNC_REG = "TRUE" *) reg [1:0] asked_there, answered_back;
    reg [11:0] address;
    reg [31:0] write_data, read_data;
    reg [1:0] response;
    wire is_idle = mod_rst_done && !is_open && !s_axil_bvalid && !s_axil_rvalid;
    assign s_axil_awready = is_idle && s_axil_awvalid && s_axil_wvalid;
    assign s_axil_wready = s_axil_awready;
    assign s_axil_arready = is_idle && s_axil_arvalid && !s_axil_awready;
    assign {s_axil_bresp, s_axil_rresp, s_axil_rdata} = {response, response, read_data};

    always @(posedge axil_aclk) begin
        answered_back <= {answered_back[0], answered};
        if (s_axil_bready) s_axil_bvalid <= 1'b0;
        if (s_axil_rready) s_axil_rvalid <= 1'b0;
        if (s_axil_awready || s_axil_arready) begin
            {asked, is_open, is_write} <= {!asked, 1'b1, s_axil_awready};
            address <= s_axil_awready ? s_axil_awaddr[11:0] : s_axil_araddr[11:0];
            write_data <= s_axil_wdata;
        end else if (is_open && answered_back[1] == asked) begin
            {is_open, s_axil_bvalid, s_axil_rvalid} <= {1'b0, is_write, !is_write};
        end
        if (resetting) {asked, is_open, s_axil_bvalid, s_axil_rvalid} <= 4'd0;
    end

    reg is_offered, is_taken;
    wire awready, arready, bvalid, rvalid;
    wire [1:0] bresp, rresp;
    wire [31:0] rdata;

    always @(posedge cmac_clk) begin
        asked_there <= {asked_there[0], asked};
        if (asked_there[1] != answered && !is_taken) is_offered <= 1'b1;
        if (awready || arready) {is_offered, is_taken} <= 2'b01;
        if (bvalid || rvalid) begin
            {answered, is_taken} <= {!answered, 1'b0};
            {response, read_data} <= {bvalid ? bresp : rresp, rdata};
        end
        if (!init_done) {answered, is_offered, is_taken} <= 3'd0;
    end

    rnic_cc core (
        .clk(cmac_clk),
        .rst(rst),
        .init_done(init_done),
        .irq(),
        .s_axis_tx_tdata(s_axis_adap_tx_322mhz_tdata),
        .s_axis_tx_tkeep(s_axis_adap_tx_322mhz_tkeep),
        .s_axis_tx_tvalid(s_axis_adap_tx_322mhz_tvalid),
        .s_axis_tx_tready(s_axis_adap_tx_322mhz_tready),
        .s_axis_tx_tlast(s_axis_adap_tx_322mhz_tlast),
        .s_axis_tx_tuser(s_axis_adap_tx_322mhz_tuser_err),
        .m_axis_tx_tdata(m_axis_cmac_tx_tdata),
        .m_axis_tx_tkeep(m_axis_cmac_tx_tkeep),
        .m_axis_tx_tvalid(m_axis_cmac_tx_tvalid),
        .m_axis_tx_tready(m_axis_cmac_tx_tready),
        .m_axis_tx_tlast(m_axis_cmac_tx_tlast),
        .m_axis_tx_tuser(m_axis_cmac_tx_tuser_err),
        .s_axis_rx_tdata(s_axis_cmac_rx_tdata),
        .s_axis_rx_tkeep(s_axis_cmac_rx_tkeep),
        .s_axis_rx_tvalid(s_axis_cmac_rx_tvalid),
        .s_axis_rx_tlast(s_axis_cmac_rx_tlast),
        .s_axis_rx_tuser(s_axis_cmac_rx_tuser_err),
        .m_axis_rx_tdata(m_axis_adap_rx_322mhz_tdata),
        .m_axis_rx_tkeep(m_axis_adap_rx_322mhz_tkeep),
        .m_axis_rx_tvalid(m_axis_adap_rx_322mhz_tvalid),
        .m_axis_rx_tlast(m_axis_adap_rx_322mhz_tlast),
        .m_axis_rx_tuser(m_axis_adap_rx_322mhz_tuser_err),
        .s_axil_awaddr(address),
        .s_axil_awvalid(is_offered && is_write),
        .s_axil_awready(awready),
        .s_axil_wdata(write_data),
        .s_axil_wstrb(4'hF),
        .s_axil_wvalid(is_offered && is_write),
        .s_axil_wready(),
        .s_axil_bresp(bresp),
        .s_axil_bvalid(bvalid),
        .s_axil_bready(1'b1),
        .s_axil_araddr(address),
        .s_axil_arvalid(is_offered && !is_write),
        .s_axil_arready(arready),
        .s_axil_rdata(rdata),
        .s_axil_rresp(rresp),
        .s_axil_rvalid(rvalid),
        .s_axil_rready(1'b1),
        /* UNUSED */
    );
endmodule

`default_nettype wire
