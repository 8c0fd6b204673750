# A binding of Karmada reports the health of its workload in each member cluster.
- groups: [work.karmada.io]
  kinds: [ResourceBinding, ClusterResourceBinding]
  condition: FullyApplied
  rules:
  - when: status.aggregatedStatus.exists(member, member.health == 'Unhealthy')
    status: Degraded
    message: its workload is unhealthy in a member cluster
  - when: conditions.FullyApplied.status == 'True' && status.aggregatedStatus.exists(member, member.health == 'Unknown')
    status: Progressing
    message: the health of its workload is not known in a member cluster
