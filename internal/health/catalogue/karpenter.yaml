# The published CRDs of Karpenter.
- groups: [karpenter.sh, karpenter.k8s.aws]
  kinds: [NodeClaim, NodePool, EC2NodeClass]
  # Releases before 1.0 set no conditions on node pools and classes.
  statusOptional: true
  condition: Ready
