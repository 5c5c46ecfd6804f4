package acceptance

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/pcap"
)

// appetites each make one part of a replay's index grow, with their nth exchange.
var appetites = map[string]func(tape *tape, n int){
	"one request, again and again": func(tape *tape, n int) {
		tape.exchange(n, 1, decode.NewMAD(decode.ClassPMA, decode.MethodGet, 0x12, 0), nil)
	},
	"ever new destinations and attributes": func(tape *tape, n int) {
		tape.exchange(n, decode.LID(1+n%49000), decode.NewMAD(decode.Class(9+n/49000%7), decode.MethodGet, decode.AttrID(0x100+n/3), uint32(n)), nil)
	},
	"answers with no zeros": func(tape *tape, n int) {
		tape.exchange(n, 1, decode.NewMAD(0x0a, decode.MethodGet, 0x12, uint32(n)), bytes.Repeat([]byte{1}, decode.Size))
	},
	"a fabric with no end": func(tape *tape, n int) {
		var route decode.Route
		for rest := n; rest > 0; rest = (rest - 1) / 250 {
			route = append(decode.Route{byte(1 + (rest-1)%250)}, route...)
		}
		attr := decode.MustAttribute(decode.ClassSMP, "NodeInfo")
		m, info := attr.NewMAD(decode.MethodGet, 0), attr.New()
		m.SetRoute(route)
		for name, value := range map[string]int{"NodeType": 2, "NumPorts": 254, "NodeGUID": 1 + n, "LocalPortNum": 254} {
			info.SetUint(attr.MustField(name), uint64(value))
		}
		tape.exchange(n, decode.PermissiveLID, m, info.Bytes())
	},
	"tables of small records":       func(tape *tape, n int) { tape.linkTable(n, 2000) },
	"tables near the greatest size": func(tape *tape, n int) { tape.linkTable(n, map[bool]int{false: 5000, true: 2_900_000}[*full]) },
}

func (t *tape) linkTable(n, size int) {
	attr := decode.MustAttribute(decode.ClassSA, "LinkRecord")
	var records []byte
	for i := range size {
		records = binary.LittleEndian.AppendUint64(records, uint64(n*size+i)|0x0101<<48|0x01<<32)
	}
	request := attr.NewMAD(decode.MethodGetTable, uint32(n))
	request.SetTID(decode.TID(n + 1))
	table := append(request.Reply(0)[:attr.Start()], records...)
	table.SetRecordStride(attr.Size())
	table.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true, First: true, Segment: 1})
	t.add(2, 1, request)
	t.add(1, 2, table)
}

func (t *tape) exchange(n int, to decode.LID, request decode.MAD, data []byte) {
	request.SetTID(decode.TID(n + 1))
	reply := request.Reply(0)
	copy(reply.Data(), data)
	t.add(2, to, request)
	t.add(to, 2, reply)
}

// Some of these outgrow the limit as they are read, and some only as they are indexed.
func TestAReplayStopsAtItsLimit(t *testing.T) {
	t.Parallel()
	for name, add := range appetites {
		t.Run(name, func(t *testing.T) {
			limit, exchanges := "1", map[string]int{"a fabric with no end": 3000, "tables of small records": 20}[name]
			if *full {
				limit, exchanges = "", exchanges*200
			}
			cmd := madsh(t, t.TempDir(), "--replay", "/dev/stdin", "ports")
			cmd.Env = append(cmd.Env, "MADSH_REPLAY_MIB="+limit)
			stdin := must(cmd.StdinPipe())
			go func() {
				defer stdin.Close()
				fed := &feed{pipe: stdin}
				w := bufio.NewWriterSize(fed, 64<<10)
				tape := newTape(w, pcap.FormatPcap)
				for n := 0; (n < exchanges || exchanges == 0) && !fed.gone; n++ {
					add(tape, n)
				}
				w.Flush()
			}()
			got, peak := finishMeasured(t, cmd)
			t.Logf("%d MiB, %.2f s of CPU: %s", peak>>20, cpuSeconds(cmd), got.stderr)
			if peak > maxMemory || got.status != 1 || !strings.Contains(got.stderr, "raise the limit with MADSH_REPLAY_MIB=") {
				t.Errorf("%d MiB, status %d: %s", peak>>20, got.status, got.stderr)
			}
		})
	}
}

// feed is a pipe that notes when its reader has gone, and does not fail.
type feed struct {
	pipe io.Writer
	gone bool
}

func (f *feed) Write(p []byte) (int, error) {
	_, err := f.pipe.Write(p)
	f.gone = err != nil
	return len(p), nil
}
