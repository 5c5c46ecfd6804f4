package layouts

import (
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/test/testenv"
)

func kernelHeader(t *testing.T, name string) string {
	return readFile(t, testenv.File(t, "/usr/src/linux-headers-*/include/rdma/"+name))
}

func TestCMAgreesWithTheKernel(t *testing.T) {
	var v verdict
	theirs := map[string][]span{}
	const definition = `#define (CM_\w+)[\s\\]+CM_FIELD(\w+?)\(struct cm_(\w+)_msg, ([\d, ]+)`
	for _, m := range matches(definition, kernelHeader(t, "ibta_vol1_c12.h")) {
		a, n := decode.MustAttribute(decode.ClassCM, m[3]), numbers(t, strings.ReplaceAll(m[4], ",", " "))
		s := span{n[0] * 8, n[0] * 8}
		switch m[2] {
		case "64_LOC":
			s.end += 64
		case "_BLOC":
			s.start, s.end = s.start+n[1], s.end+n[1]+n[2]
		default:
			s.end += n[1]
		}
		theirs[a.Name()] = append(theirs[a.Name()], s)
		v.compare(m[1], strings.TrimPrefix(m[1], "CM_"+a.Name()), s, fieldSpans(a.New(), false))
	}
	for name, spans := range theirs {
		for _, p := range fieldSpans(decode.MustAttribute(decode.ClassCM, name).New(), false) {
			if !slices.Contains(spans, p.span) {
				v.disagree(name+" "+p.value.Field().Name(), "the kernel has no field at bits %v", p.span)
			}
		}
	}

	header := kernelHeader(t, "ib_cm.h")
	for _, m := range matches(`IB_CM_REJ_(\w+)\s*= (\d+)`, matches(`(?s)enum ib_cm_rej_reason \{.*?\}`, header)[0][0]) {
		v.compareWords(m[1], field(t, "CM REJ Reason"), uint64(number(t, m[2])))
	}
	for code, m := range matches(`(?m)^\tIB_CM_APR_(\w+),?$`, matches(`(?s)enum ib_cm_apr_status \{.*?\}`, header)[0][0]) {
		v.compareWords(m[1], field(t, "CM APR APStatus"), uint64(code))
	}
	for code, m := range matches(`(?m)^\tIB_SIDR_(\w+),?$`, header) {
		v.compareWords(m[1], field(t, "CM SIDR_REP Status"), uint64(code))
	}
	v.check(t, "The kernel's CM headers", 160)
}
