package mstflint

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/test/testenv"
)

// unpacked returns the directory that fetch.sh has filled.
func unpacked(t *testing.T) string {
	t.Helper()
	dir := os.Getenv("MADSH_MSTFLINT")
	if cache, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(cache, "madsh", "mstflint")
	}
	if _, err := os.Stat(filepath.Join(dir, "complete")); err != nil {
		testenv.Missing(t, "mstflint is not unpacked: run internal/test/peers/mstflint/fetch.sh")
	}
	return dir
}

// element holds the attributes of a node or a field in one of mstflint's tables.
type element map[string]string

type node struct {
	element
	fields []element
}

// table is a file of nodes. It is not quite XML, but has each tag on a line.
type table struct {
	nodes map[string]*node
	text  string
}

var attributePattern = regexp.MustCompile(`\b(name|offset|size|subnode|selected_by|enum)="([^"]*)"`)

func readTable(t *testing.T, device string) table {
	data, err := os.ReadFile(filepath.Join(unpacked(t), "usr/share/mstflint/prm_dbs", device, "ext/register_access_table.adb"))
	if err != nil {
		t.Fatal(err)
	}
	read := table{nodes: map[string]*node{}, text: string(data)}
	var current *node
	for line := range strings.Lines(read.text) {
		e := element{}
		for _, match := range attributePattern.FindAllStringSubmatch(line, -1) {
			e[match[1]] = match[2]
		}
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "<node "):
			current = &node{element: e}
			read.nodes[e["name"]] = current
		case strings.HasPrefix(line, "<field "):
			current.fields = append(current.fields, e)
		}
	}
	return read
}

// bitsOf reads bytes and bits, as in 0x10.24.
func bitsOf(text string) int {
	whole, part, _ := strings.Cut(text, ".")
	bytes, _ := strconv.ParseUint(whole, 0, 31)
	bits, _ := strconv.Atoi(part)
	return 8*int(bytes) + bits
}

// register returns a register's node, or nil.
func (tb table) register(name string) *node {
	for _, f := range tb.nodes["access_reg_summary_ext"].fields {
		if f["selected_by"] == name {
			return tb.nodes[f["subnode"]]
		}
	}
	return nil
}

// leaf is a field, with its offset counted as madsh counts.
type leaf struct {
	name          string
	offset, width int
}

// leaves flattens a node. Of the members of a union, it leaves out those that the selectors name and do not choose.
func (tb table) leaves(n *node, base int, selectors map[string]bool) []leaf {
	var all []leaf
	for _, f := range n.fields {
		if isChosen, isNamed := selectors[f["selected_by"]]; isNamed && !isChosen {
			continue
		}
		at := bitsOf(f["offset"])
		width := bitsOf(f["size"])
		offset := base + at/32*32
		if width < 32 { // The tables count a word's bits from its low end.
			offset += 32 - at%32 - width
		}
		if inner := tb.nodes[f["subnode"]]; inner != nil && f["subnode"] != "uint64" && f["name"] != "lane_module_mapping" {
			all = append(all, tb.leaves(inner, offset, selectors)...)
		} else {
			all = append(all, leaf{strings.ToLower(strings.ReplaceAll(f["name"], "_", "")), offset, width})
		}
	}
	return all
}

// choose returns the names of an enum field's codes, with true for one code.
func (n *node) choose(field string, code uint64) map[string]bool {
	chosen := map[string]bool{}
	for _, f := range n.fields {
		if f["name"] != field {
			continue
		}
		for choice := range strings.SplitSeq(f["enum"], ",") {
			name, number, _ := strings.Cut(choice, "=")
			chosen[name] = number == fmt.Sprintf("%#x", code)
		}
	}
	return chosen
}

// theirNames has the fields that madsh names otherwise, so that a bare name in a filter means one thing.
var theirNames = map[string]string{
	"ProductRevision": "revision", "ModuleTemperature": "temperature", "RxPowerDBm": "rxpower", "TxPowerDBm": "txpower",
	"PhyWidthActive": "linkwidthactive", "PhySpeedActive": "linkspeedactive", "PhyFECActive": "fecmodeactive",
	"LaneCount": "width", "SerDesVersion": "version", "ModuleStatus": "operstatus",
}

// agrees reports whether their fields of that name, with its parts and lanes, cover exactly the bits of ours.
func agrees(ours *decode.Field, theirs []leaf) bool {
	name, isRenamed := theirNames[ours.Name()]
	if !isRenamed {
		name = strings.ToLower(ours.Name())
	}
	pattern := regexp.MustCompile(`^` + name + `(?:lane(\d))?(high|hi|msb|low|lo)?$`)
	lanes := max(ours.Count(), 1)
	covered := map[int]bool{}
	for _, l := range theirs {
		match := pattern.FindStringSubmatch(l.name)
		if match == nil {
			continue
		}
		start := ours.Offset()
		end := start + lanes*ours.Width()
		if match[1] != "" {
			lane := int(match[1][0] - '0')
			if lane >= ours.Count() {
				continue
			}
			start += lane * ours.Width()
			end = start + ours.Width()
		}
		isHigh := strings.HasPrefix(match[2], "hi") || match[2] == "msb"
		if l.offset < start || l.offset+l.width > end || isHigh && l.offset != start {
			continue
		}
		for bit := range l.width {
			covered[l.offset+bit] = true
		}
	}
	if ours.Name() == "Tacho" { // Later releases add the upper half, as tacho_hi.
		return len(covered) == 4 && covered[ours.Offset()+ours.Width()-1]
	}
	return len(covered) == lanes*ours.Width()
}

// isLeftOut is true of a page's bytes, and of the parts of MVCR that this release has only in its table for adapters.
func isLeftOut(device string, f *decode.Field) bool {
	ofAdapters := []string{"VoltCap", "CurrCap", "PwrCap", "PowerSensorValue"}
	return f.Name() == "PageData" || device == "switch" && slices.Contains(ofAdapters, f.Name())
}

func TestRegistersHaveTheOffsetsOfMstflintsTables(t *testing.T) {
	selectors := map[string][2]string{"PDDR": {"PageSelect", "page_select"}, "PPCNT": {"Grp", "grp"}}
	for _, device := range []string{"switch", "hca"} {
		tb := readTable(t, device)
		compared := map[*decode.Field]bool{}
		for _, r := range decode.Registers() {
			theirs := tb.register(r.Name())
			if theirs == nil && device == "hca" {
				continue
			}
			if theirs == nil || bitsOf(theirs.element["size"]) != 8*r.Size() {
				t.Errorf("%s: %s is not there with %d bytes", device, r.Name(), r.Size())
				continue
			}
			selector, hasPages := selectors[r.Name()]
			for page := range uint64(64) {
				view := r.New()
				var chosen map[string]bool
				if hasPages {
					view.SetUint(r.MustField(selector[0]), page)
					chosen = theirs.choose(selector[1], page)
				} else if page > 0 {
					break
				}
				leaves := tb.leaves(theirs, 0, chosen)
				shifted := tb.leaves(theirs, 1, chosen)
				for _, f := range fieldsOfPage(view) {
					if compared[f] && f.Offset() < 64 || isLeftOut(device, f) {
						continue
					}
					compared[f] = true
					if !agrees(f, leaves) || agrees(f, shifted) {
						t.Errorf("%s: %s.%s is not %d bits at %d, on page %d", device, r.Name(), f.Name(), f.Width(), f.Offset(), page)
					}
				}
			}
			for _, f := range r.Fields() {
				if !compared[f] && !isLeftOut(device, f) {
					t.Errorf("%s: %s.%s is on no page", device, r.Name(), f.Name())
				}
			}
		}
		t.Logf("%s: compared %d fields", device, len(compared))
	}
}

// fieldsOfPage returns the fields that the view's page has, for InfiniBand and in either unit of power.
func fieldsOfPage(view decode.View) []*decode.Field {
	var fields []*decode.Field
	other := view.Layout().Over(append([]byte(nil), view.Bytes()...))
	if view.Layout().Name() == "PDDR" {
		other.SetUint(view.Layout().MustField("ProtoActive"), 1)
		other.SetUint(view.Layout().MustField("ModuleInfoExt"), 1)
	}
	for _, f := range view.Fields() {
		if view.Get(f).State() == decode.Present || other.Get(f).State() == decode.Present {
			fields = append(fields, f)
		}
	}
	return fields
}

func TestRegistersHaveTheIDsOfMstflintsTables(t *testing.T) {
	text := readTable(t, "switch").text + readTable(t, "hca").text
	ids := decode.MustAttribute(decode.ClassVendor, "AccessRegister").MustField("RegisterID").Choices()
	if len(ids) < len(decode.Registers()) {
		t.Errorf("only %d registers have names", len(ids))
	}
	for _, id := range ids {
		if want := fmt.Sprintf("%s=%#x", id.Words, id.Code); !strings.Contains(text, ","+want) && !strings.Contains(text, `"`+want) {
			t.Errorf("the tables do not have %s", want)
		}
	}
}
