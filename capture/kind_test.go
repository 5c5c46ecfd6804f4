package capture

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"madsh/decode"
)

// anyTraffic is MADs of every attribute, with few TIDs, and with headers that are often odd.
func anyTraffic(count int) []decode.Packet {
	random, attributes := rand.New(rand.NewPCG(1, 2)), decode.Builtin().Attributes()
	methods := []decode.Method{decode.MethodGet, decode.MethodGetResp, decode.MethodSend, decode.MethodTrap, decode.MethodTrapRepress, decode.MethodGetTableResp}
	packets := make([]decode.Packet, count)
	for i := range packets {
		m := attributes[random.IntN(len(attributes))].NewMAD(methods[random.IntN(len(methods))], 0)[:decode.Size]
		for at := decode.HeaderSize; at < len(m) && i%2 == 0; at++ {
			m[at] = byte(random.IntN(4))
		}
		if at := random.IntN(40); at < 8 {
			m[at] = byte(random.Uint32() >> (24 + random.IntN(8)))
		}
		m.SetTID(decode.TID(random.IntN(3)))
		side := decode.LID(random.IntN(2))
		packets[i] = from(1+side, 2-side, m)
	}
	return packets
}

func TestKindsGiveWhatExaminingEachFrameDoes(t *testing.T) {
	source, paired := sourceOf(anyTraffic(30_000)...), 0
	short, long := NewStream(nil, Options{}), NewStream(nil, Options{})
	for got := new(Frame); source.Next(got) == nil; *got = (Frame{}) {
		want := *got
		short.take(got)
		long.clock.set(want.Time)
		long.reassembly.expire(&long.clock)
		if long.takeAny(&want); !reflect.DeepEqual(*got, want) {
			t.Fatalf("got  %+v\nwant %+v", *got, want)
		}
		if got.Request != 0 {
			paired++
		}
	}
	if paired < 1000 {
		t.Errorf("only %d frames were paired", paired)
	}
}

func TestUnpairedClassesLeaveTheOthersAsTheyWere(t *testing.T) {
	packets := anyTraffic(10_000)
	all := readAll(t, sourceOf(packets...), Options{Unanswered: true})
	some := readAll(t, sourceOf(packets...), Options{Unanswered: true, Unpaired: func(c decode.Class) bool { return c != decode.ClassPMA }})
	saved := 0
	for i, f := range some {
		switch class, differs := f.MAD.Class(), account(f) != account(all[i]); {
		case differs && (class == decode.ClassPMA || class == decode.ClassSA):
			t.Fatalf("got %s, want %s", account(f), account(all[i]))
		case differs:
			saved++
		}
	}
	if saved == 0 {
		t.Error("every class was paired")
	}
}
