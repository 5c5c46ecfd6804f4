package demo

import "madsh/decode"

// findMultiPaths answers a GetMulti with the PathRecords from each of its sources to each of its destinations.
func (f *Network) findMultiPaths(q *query) decode.Status {
	const maxPaths = 127
	multi := q.want
	gids := multi.value("SDGID")
	sources := int(multi.get("SGIDCount"))
	ends := sources + int(multi.get("DGIDCount"))
	switch {
	case !q.mad.RMPP().Active:
		return decode.StatusRequestInvalid
	case q.mad.Method() != decode.MethodGetMulti:
		return decode.StatusUnsupportedAttribute
	case !multi.asks("SGIDCount"), !multi.asks("DGIDCount"),
		multi.asks("ServiceID8MSB") != multi.asks("ServiceID56LSB"):
		return decode.StatusInsufficientComponents
	case sources == 0 || ends == sources || ends > gids.Field().Count():
		return decode.StatusRequestInvalid
	}
	ports := make([]*port, ends)
	for i := range ports {
		ports[i] = f.portWithGID(gids.Index(i).GID())
		if ports[i] == nil {
			return decode.StatusInvalidGID
		}
	}
	q.askForPaths()
	limit := maxPaths
	if multi.asks("NumbPath") {
		limit = int(multi.get("NumbPath"))
	}
	for _, from := range ports[:sources] {
		for _, to := range ports[sources:] {
			if q.sees(from) && q.sees(to) {
				q.want.set("NumbPath", uint64(limit-q.count))
				f.addPaths(q, from, to)
			}
		}
	}
	return 0
}

// askForPaths turns a query for a MultiPathRecord into one for PathRecords with the same conditions.
func (q *query) askForPaths() {
	multi := q.want
	q.attribute = decode.MustAttribute(decode.ClassSA, "PathRecord")
	request := q.attribute.NewMAD(decode.MethodGetTable, 0)
	mask := q.attribute.MustField("NumbPath").Mask()
	for _, field := range q.attribute.Leaves() {
		if multi.Layout().Field(field.Name()) != nil && multi.asks(field.Name()) {
			mask |= field.Mask()
			q.attribute.View(request).SetUint(field, multi.get(field.Name()))
		}
	}
	request.SetComponentMask(mask)
	q.want = record{q.attribute.View(request)}
	q.stride = q.attribute.Size()
	const attributeID = 16
	copy(q.table[attributeID:][:2], request[attributeID:])
}
