package render

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
)

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func TestEndsAndNotesAreThoseOfThePlainWay(t *testing.T) {
	random, directory := rand.New(rand.NewPCG(1, 2)), names.New(nil)
	for lid := range decode.LID(40) {
		directory.AddLID(10_000+lid, strings.Repeat("n", int(lid)))
	}
	address := func() decode.Address {
		return decode.Address{
			LID: oneOf(random, 0, 1, 0xc001, decode.PermissiveLID, decode.LID(10_000+random.IntN(40))),
			GID: oneOf(random, decode.GID{}, decode.NewGID(0xfe80<<48, decode.GUID(random.Uint64()))),
		}
	}
	seldom := func() int { return random.IntN(12) / 11 }
	a := decode.MustAttribute(decode.ClassSMP, "NodeInfo")
	for _, color := range []bool{false, true} {
		writer := NewOutput(io.Discard, Text, color, directory).NewFrameWriter(directory)
		for range rounds(10_000) {
			f := Frame{Frame: &capture.Frame{Attribute: a}, Style: new(FrameStyle), NamesVersion: directory.Version()}
			if f.MAD = a.NewMAD(oneOf(random, decode.MethodGet, decode.MethodGetResp), 0); random.IntN(2) == 0 {
				f.MAD.SetRoute(make(decode.Route, oneOf(random, 0, 3, decode.MaxHops)))
			}
			f.MAD[0] += byte(seldom())
			f.Src, f.Dst, f.Node = address(), address(), oneOf(random, "", "node", strings.Repeat("\t", 64))
			f.Message, f.Time = oneOf(random, nil, f.MAD, f.MAD), oneOf(random, time.Time{}, time.Unix(1e9, 0))
			f.Request, f.Latency = oneOf(random, 0, 7, 1<<30), time.Duration(random.Int64()>>random.IntN(63))
			f.Retry, f.Redirect, f.Duplicate, f.Unanswered, f.CutOff = seldom(), seldom(), seldom() > 0, seldom() > 0, seldom() > 0
			if seldom() > 0 {
				f.Err = errors.New("snapped")
			}
			compareWithPlain(t, writer, &f)
		}
	}
}

func TestLinesOfTheLongestDeclarationsAreWhole(t *testing.T) {
	random, long := rand.New(rand.NewPCG(1, 2)), func(i int) string { return fmt.Sprintf("N%0199d", i) }
	for _, count := range []int{3, 9, 60, 400} {
		for _, kind := range []decode.Kind{decode.KindEnum, decode.KindCounter} {
			spec := decode.AttributeSpec{Name: "Long", Class: decode.ClassPMA, ID: 0xff00}
			for i := range count {
				field := decode.FieldSpec{Name: long(i), Offset: 2 * i, Width: 2, Kind: kind, Brief: true}
				if kind == decode.KindEnum {
					field.Names = map[uint64]string{0: long(0), 1: long(1)}
				}
				spec.Fields = append(spec.Fields, field)
			}
			a, err := decode.NewAttribute(spec)
			if err != nil {
				t.Fatal(err)
			}
			writer := NewOutput(io.Discard, Text, false, nil).NewFrameWriter(nil)
			for range rounds(20) {
				m := a.NewMAD(decode.MethodGetResp, 0)
				m[a.Start()] = byte(random.Uint32())
				f := Frame{Frame: &capture.Frame{Attribute: a, Message: m}, Style: new(FrameStyle)}
				f.MAD = m
				compareWithPlain(t, writer, &f)
			}
		}
	}
}

func TestASegmentDoesNotTakeTheHeadingOfAWholeMAD(t *testing.T) {
	a := decode.MustAttribute(decode.ClassSA, "PathRecord")
	writer := NewOutput(io.Discard, Text, false, nil).NewFrameWriter(nil)
	for _, header := range []decode.RMPP{{}, {}, {Version: 1, Type: decode.RMPPData, Active: true, Last: true, Segment: 2}, {}} {
		f := Frame{Frame: &capture.Frame{Attribute: a, Message: a.NewMAD(decode.MethodGetResp, 0)}, Style: new(FrameStyle)}
		f.MAD = f.Message
		f.MAD.SetRMPP(header)
		compareWithPlain(t, writer, &f)
	}
}
