package commands

import (
	"slices"

	"madsh/internal/fabric"
	"madsh/internal/model/credit"
	"madsh/internal/render"
)

// turnList is a credit loop as data. A turn has no sl or vl where that was not learnt.
func turnList(turns []credit.Turn, namer fabric.Namer) render.List {
	list := render.List{}
	for _, t := range turns {
		object := slices.Concat(portObject("", t.Out, namer),
			render.Object{render.Key("in_port", render.Int(int(t.In.Number)))},
			portObject("from_", t.From, namer), portObject("to_", t.To, namer),
			render.Object{render.Key("dlid", render.Int(int(t.LID)))})
		if t.SL != credit.Unknown {
			object = append(object, render.Key("sl", render.Int(int(t.SL))))
		}
		if t.VL != credit.Unknown {
			object = append(object, render.Key("vl", render.Int(int(t.VL))))
		}
		list = append(list, object)
	}
	return list
}
