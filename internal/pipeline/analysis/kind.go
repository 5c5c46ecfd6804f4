package analysis

// kind is the type of a finding. Kinds are reported in the order of their values: causes before their effects.
type kind uint8

const (
	kindSwitchLost kind = iota
	kindFlapping
	kindLinkDown
	kindNoMaster
	kindTwoMasters
	kindHandover
	kindRestart
	kindDuplicateLID
	kindErrors
	kindKey
	kindTrap
	kindAgent
	kindQueryStorm
	kindBusy
	kindSlow
	kindUnanswered
	kindRetries
	kindTable
	kindJoin
	kindRejected
	kindHalfMade
	kindError
	kindLowMTU
	kindLowRate
	kindReset
	kindNotJudged // not a fault: it tells a program what a limit has left out
)

// kindNames appear in the JSON output, so they must not change.
var kindNames = [...]string{
	kindHandover:     "sm-handover",
	kindFlapping:     "link-flapping",
	kindSwitchLost:   "switch-lost",
	kindLinkDown:     "link-down",
	kindNoMaster:     "no-master",
	kindTwoMasters:   "two-masters",
	kindRestart:      "sm-restart",
	kindDuplicateLID: "duplicate-lid",
	kindErrors:       "errors-rising",
	kindKey:          "key-violation",
	kindTrap:         "trap",
	kindAgent:        "broken-agent",
	kindQueryStorm:   "query-storm",
	kindBusy:         "busy",
	kindSlow:         "slow",
	kindUnanswered:   "unanswered",
	kindRetries:      "retry-storm",
	kindTable:        "incomplete-table",
	kindJoin:         "join-refused",
	kindRejected:     "connection-rejected",
	kindHalfMade:     "connection-half-made",
	kindError:        "error",
	kindLowMTU:       "low-mtu",
	kindLowRate:      "low-rate",
	kindReset:        "counter-reset",
	kindNotJudged:    "not-judged",
}

func (k kind) String() string { return kindNames[k] }
