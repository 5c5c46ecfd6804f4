package afpacket

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"madsh/capture/internal/live"
	"madsh/decode"
	"madsh/pcap"
)

// Any names all interfaces at once.
const Any = "any"

// Socket is a [live.Feed] of Ethernet frames.
type Socket struct {
	name  string
	file  *os.File
	conn  syscall.RawConn
	names map[int]string // of interfaces, by index
	drops atomic.Uint64
	// ended is what Read returns once the queue is empty, if not io.EOF.
	ended   error
	frame   [tagSize + snapLength]byte
	control [128]byte
}

const (
	tagSize = 4
	// queueBytes is doubled by the kernel, which charges a MAD about a kilobyte.
	queueBytes = 8 << 20
)

// Open starts capturing the selected MADs. Its error names the cause and the remedy.
func Open(name string, selection live.Selection) (*Socket, error) {
	s := &Socket{name: name, names: map[int]string{}}
	index, err := interfaceIndex(name)
	if err != nil {
		return nil, err
	}
	program, err := filter(selection)
	if err != nil {
		return nil, err
	}
	// With protocol 0 nothing is queued until the bind, by when the filter is on.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if errors.Is(err, unix.EPERM) {
		self, _ := os.Executable()
		return nil, fmt.Errorf("cannot capture on %s: this process lacks CAP_NET_RAW; run with sudo, "+
			"or trust everyone who can run it: sudo setcap cap_net_raw+ep %s", name, self)
	} else if err != nil {
		return nil, fmt.Errorf("cannot capture on %s: %w", name, err)
	}
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, queueBytes) != nil {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, queueBytes) // as much as net.core.rmem_max allows
	}
	everything := binary.NativeEndian.Uint16([]byte{0, unix.ETH_P_ALL})
	if err := cmp.Or(
		attach(fd, program),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1),
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: everything, Ifindex: index}),
	); err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("cannot capture on %s: %w", name, err)
	}
	s.file = os.NewFile(uintptr(fd), name)
	s.conn, _ = s.file.SyscallConn() // fails only on a nil file
	return s, nil
}

func interfaceIndex(name string) (int, error) {
	if name == Any {
		return 0, nil
	}
	all, err := net.Interfaces()
	if err != nil {
		return 0, fmt.Errorf("cannot list the network interfaces: %w", err)
	}
	var choices []string
	for _, link := range all {
		ethernet := len(link.HardwareAddr) == 6 || link.Flags&net.FlagLoopback != 0
		switch {
		case link.Name != name && ethernet:
			choices = append(choices, link.Name)
		case link.Name != name:
		case !ethernet:
			return 0, fmt.Errorf("%s is not an Ethernet interface, "+
				"and no MAD passes through it (nor through IPoIB's); sniff without an interface", name)
		case link.Flags&net.FlagUp == 0:
			return 0, fmt.Errorf("%s is down; run: sudo ip link set %[1]s up", name)
		default:
			return link.Index, nil
		}
	}
	return 0, fmt.Errorf("there is no network interface %q; choose from %s",
		name, strings.Join(append(choices, Any), ", "))
}

func attach(fd int, program []bpf.Instruction) error {
	raw, err := bpf.Assemble(program)
	if err != nil {
		return err
	}
	code := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		code[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER,
		&unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]})
}

// Read implements [live.Feed].
func (s *Socket) Read(record *pcap.Record) error {
	for {
		var length, controlLength int
		var from unix.Sockaddr
		receive := func(fd int) (_ int, err error) {
			length, controlLength, _, from, err = unix.Recvmsg(fd, s.frame[tagSize:], s.control[:], 0)
			return length, err
		}
		var err error
		if waitErr := s.conn.Read(func(fd uintptr) bool {
			_, err = receive(int(fd))
			return !errors.Is(err, unix.EAGAIN)
		}); waitErr != nil {
			_, err = live.ReadNow(s.file, receive)
		}
		switch {
		case errors.Is(err, unix.ENETDOWN): // reported ahead of what is still queued
			s.ended = fmt.Errorf("%s was set down or removed", s.name)
			s.Stop()
			continue
		case errors.Is(err, io.EOF):
			return cmp.Or(s.ended, io.EOF)
		case err != nil:
			return fmt.Errorf("cannot read from %s: %w", s.name, err)
		}

		link, _ := from.(*unix.SockaddrLinklayer)
		// The loopback interface shows each frame both leaving and arriving.
		if link == nil || link.Hatype != unix.ARPHRD_ETHER &&
			(link.Hatype != unix.ARPHRD_LOOPBACK || link.Pkttype == unix.PACKET_OUTGOING) {
			continue
		}
		*record = pcap.Record{Link: pcap.LinkEthernet, Data: s.frame[tagSize:][:length],
			Port: s.interfaceName(link.Ifindex), Direction: decode.Received}
		if link.Pkttype == unix.PACKET_OUTGOING {
			record.Direction = decode.Sent
		}
		s.applyControl(record, s.control[:controlLength])
		return nil
	}
}

// applyControl takes the time, the true length, and the VLAN tag that the kernel took off.
func (s *Socket) applyControl(record *pcap.Record, control []byte) {
	for len(control) >= unix.SizeofCmsghdr {
		header, data, rest, err := unix.ParseOneSocketControlMessage(control)
		if err != nil {
			return
		}
		control = rest
		var stamp unix.Timespec
		var aux unix.TpacketAuxdata
		switch {
		case header.Level == unix.SOL_SOCKET && header.Type == unix.SCM_TIMESTAMPNS:
			live.Fill(&stamp, data)
			record.Time = wallTime(stamp)
		case header.Level == unix.SOL_PACKET && header.Type == unix.PACKET_AUXDATA:
			live.Fill(&aux, data)
			record.Length = int(aux.Len)
			if aux.Status&unix.TP_STATUS_VLAN_VALID != 0 {
				const addresses = 12
				copy(s.frame[:addresses], record.Data)
				binary.BigEndian.PutUint16(s.frame[addresses:], cmp.Or(aux.Vlan_tpid, unix.ETH_P_8021Q))
				binary.BigEndian.PutUint16(s.frame[addresses+2:], aux.Vlan_tci)
				record.Data = s.frame[:tagSize+len(record.Data)]
				record.Length += tagSize
			}
		}
	}
}

func (s *Socket) interfaceName(index int) string {
	name, known := s.names[index]
	if !known {
		name = s.name
		if link, err := net.InterfaceByIndex(index); err == nil {
			name = link.Name
		}
		s.names[index] = name
	}
	return name
}

// Stop implements [live.Feed].
func (s *Socket) Stop() {
	// These fail only once the socket is closed.
	_ = s.conn.Control(func(fd uintptr) { _ = attach(int(fd), []bpf.Instruction{bpf.RetConstant{}}) })
	_ = s.file.SetReadDeadline(time.Unix(1, 0))
}

// Lost counts the MADs that passed the filter and met a full queue.
func (s *Socket) Lost() uint64 {
	_ = s.conn.Control(func(fd uintptr) {
		if stats, err := unix.GetsockoptTpacketStats(int(fd), unix.SOL_PACKET, unix.PACKET_STATISTICS); err == nil {
			s.drops.Add(uint64(stats.Drops)) // reading resets them
		}
	})
	return s.drops.Load()
}

// Close implements [live.Feed].
func (s *Socket) Close() error { return s.file.Close() }

// wallTime reads a packet's timestamp. One that another interface of this host sent,
// as over a veth pair, can keep its sender's, which counts from the boot.
func wallTime(stamp unix.Timespec) time.Time {
	var uptime unix.Timespec
	if unix.ClockGettime(unix.CLOCK_MONOTONIC, &uptime) == nil && stamp.Nano() <= uptime.Nano() {
		return time.Now().Add(time.Duration(stamp.Nano() - uptime.Nano()))
	}
	return time.Unix(stamp.Unix())
}
