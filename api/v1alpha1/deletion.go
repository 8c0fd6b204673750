package v1alpha1

// CascadeApprovalAnnotation on a Sync holds, as JSON, the data whose loss a person confirmed when
// they deleted its Application or an ancestor of it through the CLI, the UI or the API.
const CascadeApprovalAnnotation = "hawser.dev/cascade-approval"

// ReasonChildDeletionHeld is the reason of the condition DeletionHeld on a parent or a set that is being
// deleted, when the approval must be given on one of its descendants.
const ReasonChildDeletionHeld = "ChildDeletionHeld"

// HeldDependents are the objects that would be deleted together with a held one.
type HeldDependents struct {
	// names lists the first of them.
	Names []string `json:"names"`
	// digests holds eight bytes of a digest of the name and UID of each. One that is not among them needs a new approval.
	Digests []byte `json:"digests"`
}

// DeferredPrune is a ConfigMap, Secret or ServiceAccount that is pruned once no workload uses it.
type DeferredPrune struct {
	ObjectReference `json:",inline"`

	// workloads are the objects of this Sync that used it and have not finished their rollouts.
	Workloads []ObjectReference `json:"workloads,omitempty"`
	// requested is true if a manual sync asked for the prune, which then needs no automation.
	Requested bool `json:"requested,omitempty"`
}
