package topology

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/file"
	"madsh/internal/text"
)

// Limits on a file, each well above what a subnet's 49,151 LIDs allow.
const (
	// maxTextBytes has room for discover's JSON of as many ports as it finds.
	maxTextBytes = 1 << 30
	maxLines     = 5_000_000
	maxNodes     = 100_000
	maxPorts     = 1_000_000
	maxNameBytes = 256
	maxNotices   = 10
)

// ErrNoNodes is the error for text that is no topology.
var ErrNoNodes = errors.New(`no node found: a topology has lines such as Switch 36 "S-0002c90300001000"; ` +
	`save one with "madsh discover" or ibnetdiscover`)

// ReadFile reads a topology as [Read] does, and names the file in its errors and notices.
func ReadFile(path string) (*Fabric, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fabric, err := read(file, strings.HasPrefix(filepath.Base(path), "ibdiagnet"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, notice := range fabric.Notices {
		fabric.Notices[i] = path + ": " + notice
	}
	return fabric, nil
}

// Read reads the output of ibnetdiscover or iblinkinfo, OpenSM's subnet.lst,
// ibsim's net format or the JSON of madsh's discover, plain or gzipped. It
// passes over the prompts and error messages of a terminal log.
func Read(input io.Reader) (*Fabric, error) { return read(input, false) }

func read(input io.Reader, isIbdiagnet bool) (*Fabric, error) {
	r := newReader()
	r.isIbdiagnet = isIbdiagnet
	err := eachLine(input, maxTextBytes, maxLines, r.readLine)
	// One of ibdiagnet's files is in ibnetdiscover's format, and is read as that.
	if r.isIbdiagnet && len(r.fabric.Nodes) == 0 {
		return nil, errIbdiagnet
	}
	if err == nil && len(r.listing) > 0 {
		err = r.buildListing()
	}
	if err != nil {
		return nil, err
	}
	if len(r.fabric.Nodes) == 0 {
		return nil, ErrNoNodes
	}
	if err := r.connect(); err != nil {
		return nil, err
	}
	r.fabric.Origin = r.findOrigin()
	r.fabric.Notices = r.notices.list()
	return r.fabric, nil
}

// eachLine gives every line that is not blank, without the space around it.
func eachLine(input io.Reader, byteLimit int64, lineLimit int, use func(number int, line string) error) error {
	input, err := unzipped(input)
	if err != nil {
		return explainReadError(err)
	}
	limited := &io.LimitedReader{R: input, N: byteLimit + 1}
	lines := file.NewScanner(limited)
	for err == nil && lines.Scan() {
		if lines.Line() > lineLimit {
			return fmt.Errorf("the text is longer than the limit of %d lines", lineLimit)
		}
		if line := strings.TrimSpace(lines.Text()); line != "" {
			if err = use(lines.Line(), line); err != nil {
				err = fmt.Errorf("line %d: %w", lines.Line(), err)
			}
		}
	}
	// A failed read also spoils the last line, so it comes first.
	switch {
	case limited.N == 0:
		return fmt.Errorf("the text is longer than the limit of %d MiB", byteLimit>>20)
	case lines.Err() != nil:
		return explainReadError(lines.Err())
	}
	return err
}

// unzipped reads through gzip if the input starts as gzip does.
func unzipped(input io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(input)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

func explainReadError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the gzip data is cut short: copy the file again")
	}
	return err
}

// notices keeps the first few remarks on a file, and counts the rest.
type notices struct {
	kept []string
	more int
}

func (n *notices) add(line int, what, text string) {
	if len(n.kept) == maxNotices {
		n.more++
		return
	}
	n.kept = append(n.kept, fmt.Sprintf("line %d %s: %s", line, what, excerpt(text)))
}

func (n *notices) list() []string {
	if n.more > 0 {
		return append(n.kept, fmt.Sprintf("and %d more such lines", n.more))
	}
	return n.kept
}

// excerpt makes a file's text fit to quote in a message.
func excerpt(str string) string {
	const maxLength = 70
	if len(str) > maxLength {
		str = str[:maxLength] + "..."
	}
	return text.Printable(strings.ReplaceAll(str, "\t", " "))
}

// reader holds what the lines so far have said.
type reader struct {
	twins twins
	// discoveries counts the beginnings of a discovery that the file has.
	discoveries int

	fabric     *Fabric
	notices    notices
	byID       map[string]*Node
	ports      int
	cables     []cableEnd
	listed     map[*Port]bool
	givesRates bool

	// node is the one whose port lines are being read.
	node *Node
	next nodeHeader
	// nextGUID and enabled are ibsim's running defaults.
	nextGUID [Router + 1]decode.GUID
	enabled  enabledRates

	originNode, originPort decode.GUID

	listing []listedLine
	// heading is the node whose lines of iblinkinfo are being read.
	heading     listedPort
	isIbdiagnet bool
}

// nodeHeader is what the lines before a node's own line say about it.
type nodeHeader struct {
	vendorID              uint32
	deviceID              uint16
	systemGUID, port0GUID decode.GUID
	description           string
}

// cableEnd is one port line, kept until every node is known.
type cableEnd struct {
	port     *Port
	peerID   string
	peerGUID decode.GUID
	line     int32
	peerLID  decode.LID
	peerPort uint8
	link     Link
}

func newReader() *reader {
	return &reader{
		fabric:   &Fabric{},
		byID:     map[string]*Node{},
		listed:   map[*Port]bool{},
		nextGUID: [...]decode.GUID{Adapter: 0x100000, Switch: 0x200000, Router: 0x300000},
		enabled:  enabledRates{widths: Width(4).Code(), speeds: SDR.Codes()},
	}
}

// addNode starts a node, to which the ports that follow belong.
func (r *reader) addNode(kind NodeType, id string, guid decode.GUID, description string, ports uint64) (*Node, error) {
	r.ports += int(min(ports, maxPorts))
	switch {
	case ports < 1 || ports > 255:
		return nil, fmt.Errorf("a node has 1 to 255 ports, not %d", ports)
	case r.byID[id] != nil && !r.mayHaveTwins():
		return nil, fmt.Errorf(`"%s" is described twice: the file holds two topologies, or two nodes have one GUID`,
			excerpt(id))
	case len(r.fabric.Nodes) == maxNodes || r.ports > maxPorts:
		return nil, fmt.Errorf("the fabric is larger than the limit of %d nodes or %d ports", maxNodes, maxPorts)
	case len(description) > maxNameBytes:
		return nil, fmt.Errorf("the description is longer than the limit of %d bytes", maxNameBytes)
	}
	r.node = r.fabric.Add(kind, guid, strings.Clone(description), uint8(ports))
	if first := r.byID[id]; first != nil {
		r.twins.add(first, r.node)
	} else {
		r.byID[strings.Clone(id)] = r.node
	}
	return r.node, nil
}

// listPort returns a port of the latest node, which can be listed only once.
func (r *reader) listPort(number uint64) (*Port, error) {
	port := r.node.Port(int(min(number, 256)))
	switch {
	case port == nil || number == 0:
		return nil, fmt.Errorf("port %d is not one of this node's ports, 1 to %d: is a node's line missing above it?",
			number, r.node.NumPorts())
	case r.listed[port]:
		return nil, fmt.Errorf("port %d is listed twice: is a node's line missing above it?", number)
	}
	r.listed[port] = true
	return port, nil
}

// connect joins the ports. One end's line is enough for a cable, but two must agree.
func (r *reader) connect() error {
	r.twins.index(r.cables, r.byID)
	for _, end := range r.cables {
		if err := r.connectEnd(end); err != nil {
			return fmt.Errorf("line %d: %w", end.line, err)
		}
	}
	for _, n := range r.fabric.Nodes {
		for i := 1; n.Type != Switch && i < len(n.Ports); i++ {
			if p := &n.Ports[i]; p.GUID == 0 && p.Peer != nil {
				p.GUID = n.GUID + decode.GUID(i)
			}
		}
	}
	return nil
}

func (r *reader) connectEnd(end cableEnd) error {
	node := r.byID[end.peerID]
	if node == nil {
		return fmt.Errorf(`the cable leads to "%s", which the file does not describe: is the file cut short?`,
			excerpt(end.peerID))
	}
	node = r.twins.farNode(end, node)
	port := end.port
	peer := node.Port(int(end.peerPort))
	switch {
	case peer == nil || peer.Number == 0:
		return fmt.Errorf(`the cable leads to port %d of "%s", whose ports are 1 to %d`, end.peerPort,
			excerpt(end.peerID), node.NumPorts())
	case peer == port:
		return errors.New("the cable leads back to its own port")
	case peer.Peer != nil && peer.Peer != port, port.Peer != nil && port.Peer != peer:
		return fmt.Errorf(`the cable to port %d of "%s" contradicts an earlier line: discover the fabric again`,
			end.peerPort, excerpt(end.peerID))
	}
	link := end.link
	if port.Peer != nil {
		link = Link{lesserKnown(link.Width, port.Width), lesserKnown(link.Speed, port.Speed)}
	}
	Connect(port, peer, link)
	if node.Type != Switch && !r.listed[peer] {
		peer.GUID = end.peerGUID
		peer.LID = end.peerLID
	}
	return nil
}

func lesserKnown[T Width | Speed](a, b T) T {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// findOrigin falls back on the first node, to which ibsim attaches its clients.
func (r *reader) findOrigin() *Port {
	node := r.fabric.Nodes[0]
	if i := slices.IndexFunc(r.fabric.Nodes, func(n *Node) bool { return n.GUID == r.originNode }); i >= 0 {
		node = r.fabric.Nodes[i]
	}
	if node.Type == Switch {
		return &node.Ports[0]
	}
	origin := &node.Ports[1]
	for p := range node.Cabled() {
		if origin.Peer == nil || p.GUID == r.originPort {
			origin = p
		}
	}
	return origin
}
