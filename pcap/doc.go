// Package pcap reads and writes capture files, and finds the MADs in their packets.
//
// A [Reader] gives the records of a pcap, pcapng or raw ERF file, gzipped or
// not. A [Deframer] takes the link headers off a record. A [Writer] stores
// records as they are, and [Frame] makes records of MADs that never had link
// headers, as the kernel and simulators deliver them.
//
// The files are read here and not by gopacket's pcapgo, whose readers (v1.1.19)
// take link type 276 for 20, end a cut pcapng file with a clean EOF, allocate
// whatever length a packet claims, drop the packets of a second link type, and
// know no comments. The Ethernet, VLAN, IP and UDP headers of RoCE, and the GRE,
// ERSPAN and VXLAN tunnels of mirrored traffic, are decoded by gopacket's layers.
// Package madsh/pcap/madlayer offers MADs to gopacket pipelines.
package pcap
