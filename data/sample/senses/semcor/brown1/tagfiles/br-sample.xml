<contextfile concordance="sample">
<context filename="br-sample">
<p pnum="1">
<s snum="1"><wf>The</wf><wf>best</wf><wf>plates</wf><wf>were</wf><wf>kept</wf><wf>in</wf><wf>a</wf><wf cmd="done" pos="NN" lemma="cabinet" wnsn="1" lexsn="1:06:00::">cabinet</wf><wf>with</wf><wf>glass</wf><wf>doors</wf><punc>.</punc></s>
<s snum="2"><wf>After</wf><wf>a</wf><wf>long</wf><wf>debate</wf><wf>the</wf><wf cmd="done" pos="NN" lemma="cabinet" wnsn="2" lexsn="1:14:00::">cabinet</wf><wf>agreed</wf><wf>to</wf><wf>raise</wf><wf>the</wf><wf>tax</wf><punc>.</punc></s>
<s snum="3"><wf>The</wf><wf>doctor</wf><wf>listened</wf><wf>to</wf><wf>his</wf><wf cmd="done" pos="NN" lemma="chest" wnsn="1" lexsn="1:08:00::">chest</wf><wf>and</wf><wf>asked</wf><wf>him</wf><wf>to</wf><wf>cough</wf><punc>.</punc></s>
<s snum="4"><wf>They</wf><wf>found</wf><wf>the</wf><wf>blankets</wf><wf>in</wf><wf>an</wf><wf>oak</wf><wf cmd="done" pos="NN" lemma="chest" wnsn="2" lexsn="1:06:00::">chest</wf><wf>under</wf><wf>the</wf><wf>window</wf><punc>.</punc></s>
<s snum="5"><wf>The</wf><wf cmd="done" pos="NN" lemma="crane" wnsn="1" lexsn="1:05:00::">crane</wf><wf>spread</wf><wf>its</wf><wf>wings</wf><wf>and</wf><wf>rose</wf><wf>from</wf><wf>the</wf><wf>reeds</wf><punc>.</punc></s>
<s snum="6"><wf>Two</wf><wf>builders</wf><wf>guided</wf><wf>the</wf><wf>load</wf><wf>as</wf><wf>the</wf><wf cmd="done" pos="NN" lemma="crane" wnsn="2" lexsn="1:06:00::">crane</wf><wf>swung</wf><wf>it</wf><wf>over</wf><wf>the</wf><wf>roof</wf><punc>.</punc></s>
<s snum="7"><wf>The</wf><wf>children</wf><wf cmd="done" pos="VB" lemma="draw" wnsn="1" lexsn="2:36:00::">draw</wf><wf>ships</wf><wf>and</wf><wf>whales</wf><wf>with</wf><wf>their</wf><wf>new</wf><wf>crayons</wf><punc>.</punc></s>
<s snum="8"><wf>Four</wf><wf>grey</wf><wf>horses</wf><wf cmd="done" pos="VB" lemma="draw" wnsn="2" lexsn="2:35:00::">draw</wf><wf>the</wf><wf>carriage</wf><wf>up</wf><wf>to</wf><wf>the</wf><wf>gate</wf><punc>.</punc></s>
<s snum="9"><wf>The</wf><wf>guards</wf><wf>were</wf><wf>told</wf><wf>to</wf><wf cmd="done" pos="VB" lemma="fire" wnsn="1" lexsn="2:33:00::">fire</wf><wf>their</wf><wf>rifles</wf><wf>into</wf><wf>the</wf><wf>air</wf><punc>.</punc></s>
<s snum="10"><wf>The</wf><wf>owner</wf><wf>threatened</wf><wf>to</wf><wf cmd="done" pos="VB" lemma="fire" wnsn="2" lexsn="2:41:00::">fire</wf><wf>any</wf><wf>clerk</wf><wf>who</wf><wf>came</wf><wf>late</wf><punc>.</punc></s>
<s snum="11"><wf>She</wf><wf>chopped</wf><wf>some</wf><wf cmd="done" pos="NN" lemma="mint" wnsn="1" lexsn="1:13:00::">mint</wf><wf>and</wf><wf>stirred</wf><wf>it</wf><wf>into</wf><wf>the</wf><wf>peas</wf><punc>.</punc></s>
<s snum="12"><wf>The</wf><wf cmd="done" pos="NN" lemma="mint" wnsn="2" lexsn="1:06:00::">mint</wf><wf>struck</wf><wf>a</wf><wf>million</wf><wf>silver</wf><wf>coins</wf><wf>for</wf><wf>the</wf><wf>jubilee</wf><punc>.</punc></s>
<s snum="13"><wf>Fresh</wf><wf>heaps</wf><wf>of</wf><wf>earth</wf><wf>showed</wf><wf>where</wf><wf>the</wf><wf cmd="done" pos="NN" lemma="mole" wnsn="1" lexsn="1:05:00::">mole</wf><wf>had</wf><wf>been</wf><wf>digging</wf><punc>.</punc></s>
<s snum="14"><wf>Someone</wf><wf>in</wf><wf>the</wf><wf>ministry</wf><wf>was</wf><wf>a</wf><wf cmd="done" pos="NN" lemma="mole" wnsn="2" lexsn="1:18:00::">mole</wf><punc>,</punc><wf>passing</wf><wf>papers</wf><wf>abroad</wf><punc>.</punc></s>
<s snum="15"><wf>He</wf><wf>chewed</wf><wf>a</wf><wf cmd="done" pos="NN" lemma="nail" wnsn="1" lexsn="1:08:00::">nail</wf><wf>on</wf><wf>his</wf><wf>left</wf><wf>hand</wf><wf>while</wf><wf>he</wf><wf>waited</wf><punc>.</punc></s>
<s snum="16"><wf>She</wf><wf>drove</wf><wf>the</wf><wf>last</wf><wf cmd="done" pos="NN" lemma="nail" wnsn="2" lexsn="1:06:00::">nail</wf><wf>into</wf><wf>the</wf><wf>plank</wf><wf>with</wf><wf>one</wf><wf>blow</wf><punc>.</punc></s>
</p>
</context>
</contextfile>
