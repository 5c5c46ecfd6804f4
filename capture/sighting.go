package capture

import (
	"hash/maphash"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/pipeline/recent"
)

const (
	// pointsWindow is how far apart two capture points may stamp one MAD, with the difference of their clocks.
	pointsWindow = 500 * time.Millisecond
	// mergedWindow is the same for points that a merged file no longer tells apart.
	// It must be well below the timeouts after which requests are retried, 100 ms and more.
	mergedWindow = 10 * time.Millisecond
	// maxSightings is how many MADs back a second sighting is recognised. It is a power of two.
	maxSightings = 1 << 14
	// maxSearch bounds the MADs that one is compared with, so that a storm of equal ones takes linear time.
	maxSearch = 32
	maxPoints = 64
)

// point is a place where MADs were captured.
type point struct {
	port      string
	direction decode.Direction
}

// sighting is the first frame of a MAD, which another capture point may yet show.
type sighting struct {
	hash uint64
	// previous is the position of the sighting before it in its bucket.
	previous         int
	number, transfer int
	time             int64
	// seenAt has a bit for each point that has shown the MAD.
	seenAt   uint64
	psn      uint32
	from, to end
	point    uint8
	input    int
	// isDoubled is true once its own point has shown it again.
	isDoubled bool
}

// sightings finds the frames that show a MAD which another capture point has shown. The rules in this file alone
// decide that. A point shows each MAD once, so what it shows again was sent again.
type sightings struct {
	// ring has the recent sightings, at the positions from first up to end. Positions start at 1.
	ring       []sighting
	first, end int
	// buckets have the position of the newest sighting, by its hash.
	buckets []int
	points  []point
	// twins are the pairs of ports that have shown the same MAD.
	twins map[[2]string]bool
	// doubled are the TIDs whose request a merged file showed twice, and busy those that were told to try again.
	doubled, busy recent.Map[uint64, bool]
	portsApart    bool
	// singleAnswers counts the answers that were seen once, and hasCopies is set by the first that a merged file doubles.
	singleAnswers int
	hasCopies     bool
}

func (s *sightings) at(position int) *sighting { return &s.ring[position&(len(s.ring)-1)] }

func (s *sightings) bucket(hash uint64) *int { return &s.buckets[hash&uint64(len(s.buckets)-1)] }

// see returns the first sighting of a frame's MAD, and whether that is this frame. It is good until the next call.
func (s *sightings) see(f *Frame) (first *sighting, isNew bool) {
	seen := sighting{hash: contentHash(f.MAD), number: f.Number, time: f.Time.UnixNano(), psn: psnOf(f)}
	seen.point = s.pointOf(f)
	seen.seenAt = 1 << seen.point
	seen.input = f.input
	if f.MAD.Class() != decode.ClassDirectedSMP {
		seen.from.set(&f.Src)
		seen.to.set(&f.Dst)
	}
	s.makeRoom(seen.time)
	if f.MAD.Status()&decode.StatusBusy != 0 && f.IsResponse() {
		s.busy.Set(tidOf(f.MAD), true, maxSightings)
	}
	elsewhere, here := s.search(&seen, f)
	switch {
	case elsewhere != nil:
		elsewhere.seenAt |= seen.seenAt
		s.twins[[2]string{s.points[elsewhere.point].port, f.Port}] = true
		return elsewhere, false
	case here != nil && s.isMergedCopy(f):
		here.isDoubled = true
		return here, false
	}
	if f.MAD.IsResponse() {
		s.singleAnswers++
	}
	return s.add(&seen), true
}

// search returns the newest sightings of an equal MAD that can take this one: at another point, and at its own.
func (s *sightings) search(seen *sighting, f *Frame) (elsewhere, here *sighting) {
	position := *s.bucket(seen.hash)
	for tries := 0; position >= s.first && tries < maxSearch; tries++ {
		old := s.at(position)
		position = old.previous
		if old.hash != seen.hash || !old.from.mayBe(&seen.from) || !old.to.mayBe(&seen.to) {
			continue
		}
		apart := time.Duration(seen.time - old.time).Abs()
		if old.seenAt&seen.seenAt == 0 && apart <= pointsWindow && !s.portsApart && !s.startsElsewhere(old, f) {
			return old, nil
		}
		mayBeOnePacket := old.psn == seen.psn || old.psn == 0 || seen.psn == 0
		if here == nil && mayBeOnePacket && old.seenAt == seen.seenAt && !old.isDoubled && apart <= mergedWindow {
			here = old
		}
	}
	return nil, here
}

// startsElsewhere is true of a directed route that two ports of one capture both sent, or both received. Each has its
// own, and their bytes can be equal, as every OpenSM begins with the same TID.
func (s *sightings) startsElsewhere(old *sighting, f *Frame) bool {
	return f.MAD.Class() == decode.ClassDirectedSMP && f.Direction != 0 && old.input == f.input &&
		s.points[old.point].direction == f.Direction
}

// isMergedCopy reports whether a MAD that seems to come twice from one point, in quick succession, came from two.
func (s *sightings) isMergedCopy(f *Frame) bool {
	switch {
	case f.Record.Data == nil || f.Direction != 0: // it is from no file, or from one that knows its points
		return false
	case f.IsResponse() || isControlMAD(f.MAD):
		// An agent may well repeat an answer at once. Two points would both have seen the request too.
		isCopy := s.doubled.Get(tidOf(f.MAD))
		s.hasCopies = s.hasCopies || isCopy
		return isCopy
	case s.busy.Get(tidOf(f.MAD)):
		s.busy.Delete(tidOf(f.MAD))
		return false
	}
	s.doubled.Set(tidOf(f.MAD), true, maxSightings)
	// A file that has shown many answers, and none twice, is from one point. On a simulator, a retry comes at once.
	const enough = 16
	return s.hasCopies || s.singleAnswers < enough
}

// areOne reports whether two keys that may be one exchange are: they are equal, or their ports show the same traffic.
func (s *sightings) areOne(a, b *exchange) bool {
	return *a == *b || s.twins[[2]string{a.port, b.port}] || s.twins[[2]string{b.port, a.port}]
}

func (s *sightings) add(seen *sighting) *sighting {
	bucket := s.bucket(seen.hash)
	added := s.at(s.end)
	*added = *seen
	added.previous = *bucket
	*bucket = s.end
	s.end++
	return added
}

// makeRoom forgets the sightings that are too old, and grows the ring if it is still full.
func (s *sightings) makeRoom(now int64) {
	window := pointsWindow
	if len(s.points) == 1 && s.points[0] == (point{}) {
		window = mergedWindow
	}
	for s.first < s.end && (s.end-s.first == maxSightings || time.Duration(now-s.at(s.first).time) > window) {
		s.first++
	}
	if s.end-s.first < len(s.ring) {
		return
	}
	old := *s
	s.ring = make([]sighting, max(16, 2*len(old.ring)))
	s.buckets = make([]int, 4*len(s.ring))
	s.end = s.first
	for position := old.first; position < old.end; position++ {
		s.add(old.at(position))
	}
}

// pointOf numbers a frame's point. Those past the limit share the last number.
func (s *sightings) pointOf(f *Frame) uint8 {
	p := point{f.Port, f.Direction}
	if i := slices.Index(s.points, p); i >= 0 {
		return uint8(i)
	}
	if len(s.points) < maxPoints {
		s.points = append(s.points, p)
	}
	return uint8(len(s.points) - 1)
}

// contentHash stands for the bytes of a MAD that stay the same on its way.
func contentHash(m decode.MAD) uint64 {
	if m.Class() != decode.ClassDirectedSMP {
		return maphash.Bytes(seed, m)
	}
	const hopPointer, returnPath = 6, 192
	var lasting [returnPath]byte
	copy(lasting[:], m)
	lasting[hopPointer] = 0
	return maphash.Bytes(seed, lasting[:])
}

// psnOf returns the packet sequence number in a frame's link headers, or 0.
func psnOf(f *Frame) uint32 {
	const beforeMAD = 11 // it ends the BTH, and the DETH's eight bytes follow
	at := offsetIn(f.Record.Data, f.MAD) - beforeMAD
	if at < 0 {
		return 0
	}
	psn := f.Record.Data[at:]
	return uint32(psn[0])<<16 | uint32(psn[1])<<8 | uint32(psn[2])
}

// tidOf returns a MAD's TID together with its class.
func tidOf(m decode.MAD) uint64 {
	e := exchange{tid: m.TID(), class: m.Class()}
	return e.short()
}
