from causaldecide.data.audit.timing import refuse_leak as refuse_leak  # TEMPORARY
