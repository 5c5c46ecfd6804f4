package topology

import "testing"

func TestLinksFromPortInfoCodes(t *testing.T) {
	for _, c := range []struct {
		width         uint8
		speeds        SpeedCodes
		words         string
		nominal, data float64
	}{
		{1, SpeedCodes{Base: 1}, "1X SDR", 2.5, 2},
		{2, SpeedCodes{Base: 4}, "4X QDR", 40, 32},
		{2, SpeedCodes{Base: 4, Vendor: 1}, "4X FDR10", 40, 40},
		{4, SpeedCodes{Base: 2}, "8X DDR", 40, 32},
		{8, SpeedCodes{Base: 4, Ext: 2}, "12X EDR", 300, 300},
		{16, SpeedCodes{Base: 4, Ext: 4}, "2X HDR", 100, 100},
		{0x13, SpeedCodes{Base: 7, Ext: 15}, "4X NDR", 400, 400},
		{2, SpeedCodes{Base: 4, Ext2: 1}, "4X XDR", 800, 800},
		{0, SpeedCodes{}, "?X ???", 0, 0},
	} {
		link := Link{WidestOf(c.width), c.speeds.Fastest()}
		if link.String() != c.words || link.NominalRate() != c.nominal || link.DataRate() != c.data {
			t.Errorf("%+v: got %s, %g and %g Gb/s", c, link, link.NominalRate(), link.DataRate())
		}
	}
}
