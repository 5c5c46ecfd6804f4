package digits

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"
)

func TestNumbersAreAsFmtPrintsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers, powers := []uint64{1<<64 - 1}, [20]uint64{1}
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
		numbers = append(numbers, powers[i]-1, powers[i])
	}
	for n := range uint64(1000) {
		numbers = append(numbers, n)
	}
	for i := range 2000 {
		numbers = append(numbers, random.Uint64()>>(i%64))
	}
	for i, n := range numbers {
		count := 1 + i%16
		got := Hex(append(Padded(append(Decimal(nil, n), ' '), uint32(n%powers[1+i%9]), 1+i%9), ' '), n, count)
		want := fmt.Sprintf("%d %s %s", n, fmt.Sprintf("%020d", n)[19-i%9:], fmt.Sprintf("%016x", n)[16-count:])
		if string(got) != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		width := 1 + i%6
		got = Thousand(Byte(append(Right(nil, n, width), ' '), uint8(n)), n%1000)
		if want = fmt.Sprintf("%*d %d,%03d", width, n, uint8(n), n%1000); string(got) != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestAddressesAreAsNetipPrintsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var address [16]byte
		for group := range 8 {
			binary.BigEndian.PutUint16(address[2*group:], uint16(random.Uint32())>>random.IntN(32))
		}
		if random.IntN(2) == 0 {
			binary.BigEndian.PutUint64(address[:], uint64(random.IntN(2)*0xfe80)<<48)
		}
		if got, want := string(IPv6(nil, &address)), netip.AddrFrom16(address).String(); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
