package query

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/umad"
)

const fullMember = 0x8000

// Partitions reads the P_Keys of the end port at a destination.
func Partitions(ctx context.Context, c *umad.Client, d Dest, port uint8) (keys []decode.PKey, _ error) {
	table := decode.MustAttribute(decode.ClassSMP, "P_KeyTable")
	blocks, _, err := Blocks(ctx, c, d, table, port)
	if err != nil {
		return nil, err
	}
	for _, block := range blocks {
		view, err := Get(ctx, c, d, table, uint32(block.Number))
		if err != nil {
			return nil, err
		}
		if len(view.Bytes()) < table.Size() {
			return nil, fmt.Errorf("its %s came cut short", table.Name())
		}
		for entry := range slices.Chunk(view.Bytes()[:table.Size()], 2) {
			if key := decode.PKey(binary.BigEndian.Uint16(entry)); key&^fullMember != 0 {
				keys = append(keys, key)
			}
		}
	}
	return keys, nil
}

// ListKeys returns words such as "0xffff 0x0010 (limited)".
func ListKeys(keys []decode.PKey) string {
	if len(keys) == 0 {
		return "none"
	}
	words := make([]string, len(keys))
	for i, key := range keys {
		words[i] = fmt.Sprintf("%#04x", uint16(key))
		if key&fullMember == 0 {
			words[i] += " (limited)"
		}
	}
	return strings.Join(words, " ")
}
