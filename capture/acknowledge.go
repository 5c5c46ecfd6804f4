package capture

import "madsh/decode"

// acknowledge takes the ACK of a transfer's last segment. That is all the answer that data sent with the Trap
// method gets, as UCX sends it.
func (p *pairing) acknowledge(ack *Frame) {
	var key exchange
	key.setReversed(ack)
	r, table := p.find(&key)
	if r == nil || table != p.waiting || r.mad().Method() != decode.MethodTrap {
		return
	}
	table.remove(r)
	p.settle(r, Answered)
	if p.announces {
		p.reorder.push(&Frame{Number: r.number}, settledItem)
	}
}
