package decode

// Feature is the number of a capability bit in the GeneralInfo SMP of an NVIDIA node.
type Feature uint8

// The features that decide which other attributes a node may be asked for.
const (
	FeaturePrivateLFT      Feature = 0
	FeatureAdaptiveRouting Feature = 1
)

// FeaturesModifier asks the GeneralInfo SMP for the node's capability bits.
const FeaturesModifier = 4

// In reports whether the data of a GeneralInfo SMP that lists capabilities has this one, and is long enough to say.
func (f Feature) In(data []byte) (has, known bool) {
	return MAD(data).byteAt(f.offset())>>(f%8)&1 != 0, f.offset() < len(data)
}

// SetFeature adds a capability to a GeneralInfo SMP.
func (m MAD) SetFeature(f Feature) { m.Data()[f.offset()] |= 1 << (f % 8) }

// offset returns the byte that has the feature's bit. The bits are numbered within big-endian words.
func (f Feature) offset() int { return 4*int(f/32) + 3 - int(f%32/8) }

var featureNames = [128]string{
	FeaturePrivateLFT: "IsPrivateLFTSupported", FeatureAdaptiveRouting: "IsAdaptiveRoutingSupported",
	2: "IsAdaptiveRoutingRevSupported", 3: "IsRemotePortMirroringSupported", 4: "IsTemperatureSensingSupported",
	5: "IsConfigSpaceAccessSupported", 6: "IsCableInfoSupported", 7: "IsEyeOpenSupported",
	8: "IsLossyVLConfigSupported", 9: "IsExtendedPortInfoSupported", 10: "IsAccessRegisterSupported",
	11: "IsInterProcessCommunicationSupported", 12: "IsPortSLToPrivateLFTSupported",
	13: "IsExtendedNodeInfoSupported", 14: "IsSubordinateVirtualSwitch",
	15: "IsVirtualizationSupported", 16: "IsAdvancedRetransAndFECModesSupported",
	18: "IsAggregationNodeSupported", 24: "IsSLRateLimitSupported", 25: "IsVPortSLRateLimitSupported",
	30: "IsGlobalOutOfOrderSupported", 44: "IsCongestionControlSupported", 45: "IsAdaptiveTimeoutSupported",
	48: "IsRouterLIDSupported", 49: "IsLFTSplitSupported", 51: "IsQoSConfigVLSupported",
	52: "IsFastRecoverySupported", 53: "IsCreditWatchdogSupported", 55: "IsNVLReductionSupported",
	56: "IsRailFilterSupported", 57: "IsNVLHBFConfigSupported", 59: "IsContainAndDrainSupported",
	61: "IsBERConfigSupported", 63: "IsVLBufferWeightSupported", 64: "IsEndPortPlaneFilterSupported",
	66: "IsBandwidthUtilizationSupported", 67: "IsExtendedSwitchInfoSupported",
	68: "IsFabricManagerInfoSupported", 72: "IsChassisInfoSupported", 74: "IsISSUSupported",
	76: "IsPortRecoveryPolicySupported", 77: "IsNMXAdminStateSupported", 81: "IsLinkAutoRetrainSupported",
}

var listsFeatures = modifierBits(0, 32).is(FeaturesModifier)

func featureWord(name string, word int) *Field {
	return row(name, 32*word, 32, flags(featureNames[32*word:][:32])).when(listsFeatures)
}

func smpGeneralInfo() *Attribute {
	a := attribute(ClassSMP, 0xff17, layout("GeneralInfo", 64,
		featureWord("CapabilityMask0", 0).brief(),
		featureWord("CapabilityMask1", 1).brief(),
		featureWord("CapabilityMask2", 2).brief(),
		featureWord("CapabilityMask3", 3),
		row("Data", 0, 512, asBytes).when(noneOf(listsFeatures)).brief(),
	))
	a.usualModifier = FeaturesModifier
	return a.modifiedBy(row("Section", 0, 32, enum(names{FeaturesModifier: "capabilities"}))).
		about("which of NVIDIA's own attributes a node supports")
}
